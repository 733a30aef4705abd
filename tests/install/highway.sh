#!/usr/bin/env bash
# Tests the kernels against another Highway. A training run must give the bits of the system's.
# usage: highway.sh NATIVE_CONSUMER [HIGHWAY_PREFIX]
source "$(dirname "$0")/common.sh"

prefix=${2:-$checkout/build/highway-root}
build=$checkout/build/highway

if [[ $# == 1 && ! -d $prefix ]]; then
  command -v micromamba >/dev/null || fail "install micromamba, or name the prefix of a Highway"
  micromamba create -qy -p "$prefix" -c conda-forge libhwy
fi
config=$(find "$(realpath "$prefix")" -name hwy-config.cmake -printf %h -quit)
[[ $config ]] || fail "$prefix holds no hwy-config.cmake"
sed -n 's/^set(PACKAGE_VERSION "\(.*\)")/Highway \1/p' "$config/hwy-config-version.cmake"

configure "$checkout" "$build" -Dhwy_DIR="$config" -DGLUEBALL_WARNINGS_AS_ERRORS=ON
cmake --build "$build" --target consumer kernels_test promise_test train_test
consume system "$(realpath "$1")"
consume other "$build/tests/consumer"
ctest --test-dir "$build" --output-on-failure -R '^(kernels|promise|train)$'
