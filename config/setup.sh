#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing for the given purposes:
# build, demo, test, torch, browser, cluster, kernels, fuzz, bench, install, dist, lint.
# Does nothing, and needs no rights, if none is. With SETUP_CHECK set, it only names them.
set -eu

wanted="gcc libc6-dev make pkg-config ocl-icd-opencl-dev libclfft-dev libvkfft-dev libhdf5-dev
        libmicrohttpd-dev libcjson-dev libtiff-dev libdeflate-dev libisal-dev
        liblz4-dev liblzf-dev libzstd-dev libblosc-dev libcurl4-openssl-dev libcsv-dev libunistring-dev
        libsqlite3-dev libcfitsio-dev"
for purpose in "$@"; do
    case $purpose in
    build) ;;
    demo) wanted="$wanted curl jq" ;;
    test) wanted="$wanted curl jq patchelf libcmocka-dev python3-pytest python3-pytest-xdist python3-numpy python3-scipy
                  libopenblas0-serial python3-h5py python3-skimage python3-pil python3-jsonschema python3-tifffile
                  python3-astropy python3-fabio python3-mrcfile python3-tqdm
                  hdf5-filter-plugin hdf5-filter-plugin-blosc-serial bitshuffle
                  help2man git strace python3-pip python3-venv python3-build python3-setuptools python3-wheel" ;;
    browser) wanted="$wanted chromium chromium-driver python3-selenium" ;;
    torch) wanted="$wanted python3-torch" ;;
    cluster) wanted="$wanted slurmctld slurmd slurm-client munge iproute2" ;;
    kernels) wanted="$wanted oclgrind" ;;
    fuzz) wanted="$wanted clang libclang-rt-dev llvm jq" ;;
    bench) wanted="$wanted python3-pyopencl python3-matplotlib" ;;
    install) wanted="$wanted help2man" ;;
    dist) wanted="$wanted patchelf" ;;
    lint) wanted="$wanted libcmocka-dev clang-format clang-tidy shellcheck python3-venv" ;;
    *) echo "setup: unknown purpose $purpose" >&2 && exit 2 ;;
    esac
done
# PoCL runs OpenCL on the CPU, for machines without a GPU's driver.
set -- /etc/OpenCL/vendors/*.icd
[ -e "$1" ] || [ -n "${SETUP_CHECK-}" ] || wanted="$wanted pocl-opencl-icd"

if ! command -v apt-get >/dev/null; then
    echo "setup: no apt-get here; going on as if the equivalents of these are installed: $wanted" >&2
    exit 0
fi

# A package counts as installed under its own name or one that it provides.
installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides}\n' |
    sed -n 's/^installed //p' | tr ' ,' '\n')
set --
for package in $wanted; do
    echo "$installed" | grep -qxF "$package" || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

if [ -n "${SETUP_CHECK-}" ]; then
    echo "setup: building tomod needs more packages: sudo apt-get install $*" >&2
    exit 1
fi
as_root="env"
if [ "$(id -u)" -ne 0 ]; then
    as_root="sudo"
    if ! command -v sudo >/dev/null; then
        echo "setup: ask an administrator to run: apt-get install $*" >&2
        exit 1
    fi
fi
echo "setup: installing $*"
$as_root apt-get update -qq
$as_root DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends "$@"
