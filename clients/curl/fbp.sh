#!/bin/sh
# Reconstructs a scan. Paths are the daemon's: relative ones start at its first data root.
set -eu
. "$(dirname "$0")/common.sh"
if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "Usage: fbp.sh SCAN VOLUME ['{\"filter\": \"hann\", ...}']" >&2
    exit 2
fi
run_on_files fbp "$@"
