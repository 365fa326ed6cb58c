# From `tomod --list-ops`: a libFuzzer dictionary of the ops' names and choices, and of whole
# members, which can go into a body without breaking it.
def members($name):
  ($name | tojson) + ":"
  | ., . + (null, true, 1, "a", [1, 2] | tojson) + ",";

[ .ops[].name + " ",
  members(.ops[].params[].name, (.. | .properties? // {} | keys[])),
  (.. | objects | .enum[]?, (.const, .minimum, .maximum | values) | tojson) ]
| unique[] | tojson
