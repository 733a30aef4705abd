#!/usr/bin/env bash
# Cross-builds for aarch64, and tests under qemu-user. A training run must give this CPU's bits.
# usage: aarch64.sh NATIVE_CONSUMER [CTEST_OPTION...]
source "$(dirname "$0")/common.sh"

root=$checkout/build/aarch64-root
build=$checkout/build/aarch64
packages=(libc6-dev libstdc++6 libhwy-dev libfmt-dev nlohmann-json3-dev librandom123-dev zlib1g-dev
  libzip-dev libjpeg-dev libspng-dev libprotozero-dev libgtest-dev libgmock-dev)

# Unpacked into a folder, so that the system needs no second architecture.
if [[ ! -d $root ]]; then
  mmdebstrap --quiet --variant=extract --architectures=arm64 --skip=check/qemu \
    --include="${packages[*]}" bookworm "$scratch/root"
  find "$scratch/root" -lname '/*' -printf '%p\0%l\0' |
    while read -rd '' link && read -rd '' target; do ln -sfnr "$scratch/root$target" "$link"; done
  mv "$scratch/root" "$root"
fi

configure "$checkout" "$build" --toolchain "$checkout/cmake/aarch64.cmake" \
  -DCMAKE_SYSROOT="$root" -DGLUEBALL_BUILD_CLI=OFF -DGLUEBALL_WARNINGS_AS_ERRORS=ON
cmake --build "$build" --target consumer kernels_test promise_test train_test
consume native "$(realpath "$1")"
consume aarch64 qemu-aarch64 -cpu cortex-a72 -L "$root" "$build/tests/consumer"
ctest --test-dir "$build" --output-on-failure -R '^(kernels|promise|train)$' "${@:2}"
