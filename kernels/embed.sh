#!/bin/sh
# Prints a C file that holds the given kernel files as KERNEL_FILES (lib/device/launch.h).
set -eu
echo '#include "lib/device/launch.h"'
echo 'const KernelFile KERNEL_FILES[] = {'
for file in "$@"; do
    echo "{\"$(basename "$file")\", (const char *)(const unsigned char[]){"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0}},'
done
echo '{0}};'
