#!/usr/bin/env bash
# run.sh FOLDER TARGET SECONDS: runs FOLDER/bin/TARGET until it has a finding or the time is up.
# Its corpus, its log and any finding go in FOLDER/TARGET. To repeat a finding, give its file to
# the program.
set -euo pipefail
target=$2
out=$1/$target

# Each line of the seeds is one input, with printf's escapes.
mkdir -p "$out/corpus"
number=0
while IFS= read -r line; do
    number=$((number + 1))
    printf %b "$line" >"$out/corpus/seed-$number"
done <"$(dirname "$0")/seeds/$target.txt"

flags=(-max_total_time="$3" -max_len=4096 -timeout=10 -use_value_profile=1 -artifact_prefix="$out/")
# An OLE2 file needs more room for its tables alone.
[ "$target" != txrm ] || flags+=(-max_len=8192)
[ ! -e "$1/$target.dict" ] || flags+=(-dict="$1/$target.dict")
echo "fuzz $target for $3 s"
if ! UBSAN_OPTIONS=print_stacktrace=1 "$1/bin/$target" "${flags[@]}" "$out/corpus" 2>"$out/log"; then
    grep -v '^#[0-9]' "$out/log" | tail -n 60
    exit 1
fi
grep -E '^#[0-9]+.DONE|^Done ' "$out/log"
