#!/bin/sh
# Saves one slice of a volume that is in the daemon's data roots as a picture on this machine.
set -eu
. "$(dirname "$0")/common.sh"
if [ $# -ne 3 ]; then
    echo "Usage: preview.sh VOLUME SLICE PICTURE.png" >&2
    exit 2
fi
result=$(run_op copy "$(jq --null-input --arg volume "$1" --arg slice "$2" \
    '{input: {file: $volume, select: $slice}}')")
array=$(printf '%s' "$result" | jq --raw-output .output)
trap 'free_array "$array"' EXIT
request "/v1/arrays/$array/preview.png" --fail --output "$3"
