# Turns what "tomod --list-ops" prints into docs/ops.md.

def cell: tostring | gsub("\\|"; "\\|") | gsub("\\*"; "\\*");
def code: "`\(.)`";
# From version 1.7, jq prints a small number in its own way unless it has done arithmetic on it.
def number: if fabs >= 1e6 and . == pow(10; fabs | log10 | round) * (. / fabs)
            then "\(. / fabs)e\(fabs | log10 | round)" else . + 0 end;
def bounds: if .minimum then " \(.minimum | number) to \(.maximum | number)" else "" end;
def form:
    if .anyOf then .anyOf | map(form) | join(" or ")
    elif .const then .const | code
    elif .enum then .enum | map(code) | join(", ")
    elif .type == "array" then "list"
    elif .type == "string" then "text"
    else .type + bounds end;
def kind: if .type | IN("source", "sink", "angles", "sources", "named_sources")
          then .type | gsub("_"; " ") else .schema | form end;
def row: "| \(.name | code) | \(kind) | \(if .required then "required"
          elif .default == null then "" else .default | tojson | code end) | \(.help | cell) |";
def table: "| Parameter | Takes | Default | Meaning |", "| --- | --- | --- | --- |", (.[] | row), "";

([.ops[].params[]] | [group_by(.)[] | select(length >= 5) | .[0]] | sort_by(.name))
    as $shared
| "# Ops", "",
  "`make docs` generates this page from the op table, as `GET /v1/ops` and `tomo OP --help` show it.",
  "Sources and sinks are in [api.md](api.md#sources).", "",
  "| Op | Does |", "| --- | --- |",
  (.ops[] | "| [\(.name | code)](#\(.name)) | \(.summary | cell) |"), "",
  "## Shared parameters", "", ($shared | table),
  (.ops[] | "## \(.name)", "", (.summary | cell), "", "Gives: \(.gives | cell)", "",
      (.params - (.params - $shared) | select(length > 0)
          | "Takes the shared \(map(.name | code) | join(", ")).", ""),
      (.params - $shared | select(length > 0) | table))
