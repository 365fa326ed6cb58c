#!/bin/sh
# Usage: isolate.sh COMMAND...
# Runs the command as root, which slurmd must be, in a network that has nothing but loopback.
set -eu
as_root="env"
[ "$(id -u)" -eq 0 ] || as_root="sudo"
# Slurm's name lookups fail unless some address is not 127.0.0.1.
exec $as_root unshare --net sh -c \
    'ip link set lo up && ip address add 127.0.0.2/8 dev lo && exec env "$@"' isolate "$@"
