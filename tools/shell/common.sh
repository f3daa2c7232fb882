# shellcheck shell=bash
# What tools/run, the linter and CI share: where builds go, and how to get what they need.

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
builds=$(realpath -m "${DESCENT_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# shellcheck disable=SC2034 # The scripts that source this file pass these to `need`.
{
  for_tool=(g++:g++ cmake:cmake ninja-build:ninja ca-certificates
    libxsimd-dev libcli11-dev nlohmann-json3-dev libfast-float-dev)
  for_tests=("${for_tool[@]}" catch2 libeigen3-dev python3:python3)
  for_mpi=(libopenmpi-dev:mpicxx openmpi-bin:mpiexec)
  for_clang=(clang-22:clang++-22 libomp-22-dev)
}

say() { echo "descent: $*" >&2; }

fail() {
  say "$@"
  exit 1
}

# need PACKAGE[:COMMAND]... installs the Debian packages that are missing. One that names a command
# is not missing if that command is there, wherever it came from.
need() {
  local item missing=() sudo=()
  for item; do
    [[ $item == *:* ]] && command -v "${item#*:}" >/dev/null && continue
    [[ $(dpkg-query -W -f '${db:Status-Status}' "${item%:*}" 2>/dev/null) == installed ]] && continue
    missing+=("${item%:*}")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then sudo=(sudo); fi
  if ! command -v apt-get >/dev/null || ! command -v "${sudo[0]:-apt-get}" >/dev/null; then
    say "going on without these, for want of apt-get or sudo: ${missing[*]}"
    return
  fi
  say "installing ${missing[*]}"
  # One dead third-party source fails the update, and need not stop the installation.
  "${sudo[@]}" apt-get update -qq >&2 || true
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# conda_forge NAME PACKAGE... installs packages that Debian lacks into $builds/NAME, once.
conda_forge() {
  local prefix=$builds/$1
  shift
  [[ -e $prefix/installed ]] && return
  command -v micromamba >/dev/null || fail "micromamba is needed to get $* from conda-forge"
  say "installing $* from conda-forge into $prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 &&
    touch "$prefix/installed"
}

# configure NAME PRESET [CMAKE_OPTION...] sets up $builds/NAME.
configure() {
  cmake -S "$root" -B "$builds/$1" --preset "$2" --no-warn-unused-cli "${@:3}" >/dev/null
}

# build NAME [TARGET...]
build() { cmake --build "$builds/$1" --parallel "$jobs" ${2:+--target} "${@:2}" >&2; }

# run_tests NAME [CTEST_OPTION...]
run_tests() {
  ctest --test-dir "$builds/$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
}
