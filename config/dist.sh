#!/bin/sh
# Usage: dist.sh TOMOD FOLDER [LIBRARIES]
# Fills FOLDER with the daemon, the tomo beside it and their libraries, which they find wherever
# the folder is moved. The libraries go in its sub-folder LIBRARIES, by default lib.
set -eu
binary=$1
folder=$2
lib=${3-lib}
source=$(dirname "$0")/..

rm -rf "$folder"
mkdir -p "$folder/bin" "$folder/$lib" "$folder/licenses" "$folder/config"
client=$(dirname "$binary")/tomo
cp "$binary" "$client" "$folder/bin/"
cp -r "$source/clients/curl" "$source/CHANGELOG.md" "$source/README.md" "$source/docs" \
    "$source/LICENSE" "$source/clients/cli/completion.bash" "$folder/"
cp "$source/config/tomod.conf" "$source/config/tomod.service" "$folder/config/"

copy_licence() {
    if [ -f "/usr/share/doc/$1/copyright" ]; then
        cp "/usr/share/doc/$1/copyright" "$folder/licenses/$1"
    fi
}
copy_licence libvkfft-dev # compiled in

# The C and C++ runtimes stay the host's: its OpenCL driver is loaded into the same process, and
# may need newer ones than ours.
ldd "$binary" "$client" | awk '$2 == "=>" { print $1, $3 }' | sort -u | while read -r name path; do
    case $name in
    libc.so* | libm.so* | libdl.so* | librt.so* | libpthread.so* | libresolv.so*) continue ;;
    libstdc++.so* | libgcc_s.so*) continue ;;
    esac
    cp -L "$path" "$folder/$lib/$name"
    # shellcheck disable=SC2016 # for the loader to expand
    patchelf --set-rpath '$ORIGIN' "$folder/$lib/$name"
done
find "$folder/$lib" -type f -printf '*/%f\n' | xargs dpkg-query --search 2>/dev/null |
    sed 's/:.*//' | while read -r package; do copy_licence "$package"; done
strip --strip-debug "$folder"/bin/*
patchelf --set-rpath "\$ORIGIN/../$lib" "$folder"/bin/*
echo "$folder ($(du -sh "$folder" | cut -f1)): copy it anywhere and run bin/tomo or bin/tomod"
