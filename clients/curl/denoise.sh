#!/bin/sh
# Denoises an image or a volume by total variation, its second-order form or non-local means.
# Paths are the daemon's: relative ones start at its first data root.
set -eu
. "$(dirname "$0")/common.sh"
case $#:${1:-} in
[34]:tv | [34]:tgv | [34]:nlm) ;;
*)
    echo "Usage: denoise.sh tv|tgv|nlm NOISY DENOISED ['{\"noise\": 0.1, ...}']" >&2
    exit 2
    ;;
esac
run_on_files "denoise_$1" "$2" "$3" "${4:-}"
