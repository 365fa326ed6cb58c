#!/bin/sh
# Usage: embed.sh TABLE FILE...
# Prints a C file that holds the text files as TABLE (lib/base/embedded.h).
set -eu
echo '#include "lib/base/embedded.h"'
echo "const EmbeddedFile $1[] = {"
shift
for file in "$@"; do
    echo "{\"$(basename "$file")\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0}};'
