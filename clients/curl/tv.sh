#!/bin/sh
# Reconstructs a scan of few or noisy views by total variation, which chooses its own weight unless
# told. Paths are the daemon's: relative ones start at its first data root.
set -eu
. "$(dirname "$0")/common.sh"
if [ $# -lt 2 ] || [ $# -gt 3 ]; then
    echo "Usage: tv.sh SCAN VOLUME ['{\"lambda\": 0.01, \"iterations\": 100, ...}']" >&2
    exit 2
fi
run_on_files tv "$@"
