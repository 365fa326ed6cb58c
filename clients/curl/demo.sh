#!/bin/sh
# Usage: demo.sh TOMOD FOLDER
# Starts a daemon on FOLDER, simulates a raw scan there, and reconstructs it.
set -eu
here=$(dirname "$0")
. "$here/common.sh"
folder=$2
mkdir -p "$folder"

: >"$folder/tomod.log"
"$1" --listen 127.0.0.1:0 --data-root "$folder" >>"$folder/tomod.log" 2>&1 &
daemon=$!
trap 'kill "$daemon" 2>/dev/null; wait' EXIT
trap 'exit 130' INT TERM
until TOMOD_URL=$(sed -n 's/^listening on //p' "$folder/tomod.log") && [ -n "$TOMOD_URL" ]; do
    kill -0 "$daemon" 2>/dev/null || { cat "$folder/tomod.log" >&2 && exit 1; }
    sleep 0.1
done
export TOMOD_URL
echo "tomod runs on $(request /v1/device | jq --raw-output .name). First use compiles its kernels."

echo "Simulating 720 views of 64 x 512 pixels, with noise, and the axis at column 262.5:"
run_op simulate_scan '{"shape": [720, 64, 512], "center": 262.5, "noise": 0.005,
                       "output": {"file": "scan.h5", "overwrite": true}}'
echo "Finding the axis and reconstructing:"
"$here/fbp.sh" scan.h5 volume.h5 '{"output": {"overwrite": true}}'
"$here/preview.sh" volume.h5 32 "$folder/slice.png"
echo "The volume is $folder/volume.h5, and its middle slice $folder/slice.png."
