#!/bin/sh
# Uploads a dense matrix, turns it into CSR and back, and downloads it. It prints the shape and the
# count of elements that were over the threshold, 0 by default. Both files are on this machine.
set -eu
. "$(dirname "$0")/common.sh"
if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "Usage: csr.sh MATRIX.npy BACK.npy [THRESHOLD]" >&2
    exit 2
fi
if [ ! -f "$1" ] || [ -e "$2" ]; then
    echo "error: \"$1\" must be a file on this machine, and \"$2\" must not exist yet." >&2
    exit 1
fi
# Each step's output replaces its input under this one name.
array=csr_$(od -An -N8 -tx1 /dev/urandom | tr -d ' ')
in_place=$(jq --null-input --arg array "$array" '{input: $array, output: $array}')
thresholded=$(printf '%s' "$in_place" | jq --arg t "${3:-0}" '.threshold = ($t | tonumber? // $t)')

request_json "/v1/arrays/$array" --upload-file "$1" >/dev/null
trap 'free_array "$array"' EXIT
trap 'exit 130' INT TERM
sparse=$(run_op sparsify "$thresholded")
run_op densify "$in_place" >/dev/null
request "/v1/arrays/$array/data" --fail --output "$2"
printf '%s' "$sparse" | jq --compact-output '{shape, nnz}'
