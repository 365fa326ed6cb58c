#!/bin/sh
# Usage: embed.sh TABLE FOLDER FILE...
# Prints a C file that holds the text files as TABLE (lib/base/embedded.h), named by their paths in FOLDER.
set -eu
echo '#include "lib/base/embedded.h"'
echo "const EmbeddedFile $1[] = {"
folder=$2
shift 2
for file in "$@"; do
    echo "{\"${file#"$folder"/}\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0}};'
