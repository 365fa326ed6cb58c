#!/bin/sh
# Usage: install.sh BINARIES DESTDIR PREFIX
# Installs the programs, their manual, bash's completion and the service. Settings that are there stay.
set -eu
binaries=$1
prefix=$3
case $prefix in
/*) ;;
*) prefix=$PWD/$prefix ;;
esac
to=$2$prefix
source=$(dirname "$0")/..
config=$prefix/etc/tomod.conf
[ "$prefix" != /usr ] || config=/etc/tomod.conf
umask 022

install -D -t "$to/bin" "$binaries/tomod" "$binaries/tomo"
install -D -m 644 "$source/clients/cli/completion.bash" "$to/share/bash-completion/completions/tomo"
install -D -m 644 -t "$to/share/doc/tomod" "$source/README.md" "$source/CHANGELOG.md" "$source/LICENSE"
install -D -m 644 -t "$to/share/doc/tomod/docs" "$source"/docs/*
install -D -m 644 -t "$to/share/doc/tomod/config" "$source/config/tomod.conf" "$source/config/tomod.service"
install -D -t "$to/share/doc/tomod/clients/curl" "$source"/clients/curl/*.sh
[ -e "$2$config" ] || install -D -m 644 "$source/config/tomod.conf" "$2$config"

# The pages are the programs' own --help.
write_man_page() {
    printf '[see also]\n.BR %s (1),\nand the manual in\n.I %s/share/doc/tomod\n' "$3" "$prefix" |
        PATH=$binaries:$PATH help2man --no-info --name "$2" --include /dev/stdin \
            --output "$to/share/man/man1/$1.1" "$1"
}
mkdir -p "$to/share/man/man1" "$to/lib/systemd/system" "$to/lib/sysusers.d"
write_man_page tomod "serve tomographic reconstruction over HTTP" tomo
write_man_page tomo "reconstruct and denoise tomographic scans" tomod

# For sed, and then for systemd.
escape() {
    printf '%s\n' "$1" | sed 's/[\\&|]/\\&/g; s/%/%%/g'
}
sed "s|@BINDIR@|$(escape "$prefix/bin")|; s|@CONFIG@|$(escape "$config")|" \
    "$source/config/tomod.service" >"$to/lib/systemd/system/tomod.service"
echo 'u tomod - "tomod, tomographic reconstruction" /var/lib/tomod' >"$to/lib/sysusers.d/tomod.conf"
echo "installed tomo and tomod in $to/bin"
