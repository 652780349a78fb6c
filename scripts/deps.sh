#!/bin/sh
# Installs the Debian packages that are missing. Usage: deps.sh PETSC_PKGCONFIG_FOLDER [PACKAGE...]
# A PETSc that is not Debian's is left alone, along with its MPI, BLAS and SLEPc.
set -eu

petsc=$1
shift
packages="make gcc pkg-config libarchive-dev zlib1g-dev libsuitesparse-dev libgraphblas-dev python3-pytest python3-scipy $*"
packages="$packages ocl-icd-opencl-dev pocl-opencl-icd"
case ${petsc:-${PETSC_DIR:-/usr/lib/}} in
  /usr/lib/*)
    packages="$packages petsc-dev libslepc-real-dev slepc-dev libopenblas-dev gfortran python3-petsc4py python3-pip"
    packages="$packages libpetsc3.18-dev-examples libslepc3.18-dev-examples"
    ;;
esac

if ! command -v apt-get >/dev/null; then
  echo "There is no apt here, so nothing was installed. Install these by your system's own means:"
  echo "  for the library: PETSc 3.18 or later as a shared library, its MPI, a C compiler with OpenMP, pkg-config"
  echo "  for the drivers: libarchive and zlib with their headers, and SLEPc for eigenvalues"
  echo "  for accelerators: OpenCL's headers and loader, and a driver; PoCL is one for the CPU, which the tests use"
  echo "  for the Python module: petsc4py; for the tests: pytest and SciPy; for the benchmark: SuiteSparse"
  exit 0
fi

missing() {
  for package in $packages; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || echo "$package"
  done
}

# Other releases of Debian name the examples after another version, and need none of them to build
known() {
  while read -r package; do
    if apt-cache show "$package" >/dev/null 2>&1; then echo "$package"; else echo "apt has no $package" >&2; fi
  done
}

[ -n "$(missing)" ] || exit 0
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -qq
missing | known | xargs -r $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends
