#!/usr/bin/env bash
# run.sh FOLDER COMMAND...: fails if the command does, or if any sanitized process that it starts
# has something to report, even one whose end no test sees. The reports go in FOLDER/reports.
set -euo pipefail
here=$(realpath "$(dirname "$0")")
reports=$(realpath --canonicalize-missing "$1/reports")
shift
rm -rf "$reports"
mkdir -p "$reports"

common="log_path=$reports/report:allocator_may_return_null=1"
# PoCL and clFFT delete objects as other types than they made them.
export ASAN_OPTIONS="$common:new_delete_type_mismatch=0:suppressions=$here/overruns.txt"
export LSAN_OPTIONS="suppressions=$here/leaks.txt:print_suppressions=0"
export TSAN_OPTIONS="$common:suppressions=$here/races.txt"
export UBSAN_OPTIONS="$common:print_stacktrace=1"
export TOMOD_SANITIZED=1

# These sanitizers do not know the address layouts of recent kernels.
status=0
setarch --addr-no-randomize "$@" || status=$?
for report in "$reports"/*; do
    [ ! -e "$report" ] || { head -n 80 "$report" && status=1; }
done
exit $status
