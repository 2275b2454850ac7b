# shellcheck shell=bash disable=SC2034
# What the scripts share. Sourcing this moves to the top of the checkout.

script=$(cd "$(dirname "$0")" && pwd)/${0##*/}
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# A package is NAME, or NAME:COMMAND if any copy of that command will do.
build_packages=(g++:c++ cmake:cmake ninja-build:ninja libeigen3-dev nlohmann-json3-dev libcli11-dev
  libmatio-dev libpugixml-dev zlib1g-dev libspectra-dev gnuplot-nox:gnuplot)
test_packages=(catch2 libbenchmark-dev libsleef-dev git:git)
clang_packages=(clang libomp-dev libclang-rt-dev)
libcxx_packages=(libc++-dev libfast-float-dev)
python_packages=(python3-numpy python3-torch)
lint_packages=(clang-format clang-tidy mypy:mypy shellcheck:shellcheck)

# nproc would report OMP_NUM_THREADS if that were set.
cores=$(env -u OMP_NUM_THREADS nproc 2>/dev/null || getconf _NPROCESSORS_ONLN)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$cores}

die() {
  echo "$0: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$script"; }

# Installs those of the packages that are missing, on Debian and Ubuntu.
install_packages() {
  have apt-get || return 0
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $package == *:* ]] && have "${package#*:}"; then continue; fi
    package=${package%:*}
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    if ! have sudo; then
      echo "Going on without these packages, as there is no sudo: ${missing[*]}"
      return 0
    fi
    as_root=(sudo)
  fi
  echo "Installing with apt-get: ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that is needed.
  "${as_root[@]}" apt-get update -qq || true
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --yes --no-install-recommends "${missing[@]}"
}

# configure PRESET [CMAKE_OPTION...]. A folder that exists keeps its generator.
configure() {
  have cmake || die "CMake 3.22 or newer is needed; see docs/install.md"
  if have ninja; then export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}; fi
  cmake --preset "$@"
}
