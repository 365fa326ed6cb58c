#!/bin/sh
# Reconstructs a scan. Paths are the daemon's: relative ones start at its first data root.
set -eu
. "$(dirname "$0")/common.sh"
if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "Usage: fbp.sh SCAN VOLUME ['{\"filter\": \"hann\", ...}']" >&2
    exit 2
fi
more=${3:-"{}"}
parameters=$(jq --null-input --arg scan "$1" --arg volume "$2" --argjson more "$more" \
    '{input: {file: $scan}, output: {file: $volume}} * $more')
run_op fbp "$parameters"
