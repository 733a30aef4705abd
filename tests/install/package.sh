#!/usr/bin/env bash
# Builds an outside project against each way of getting the C++ library. Git serves HEAD.
source "$(dirname "$0")/common.sh"

build=$checkout/build/package
project=$checkout/tests/install/consumer

# consume_with_cmake NAME [OPTION...]
consume_with_cmake() {
  configure "$project" "$scratch/build/$1" "${@:2}"
  cmake --build "$scratch/build/$1"
  consume "$1" "$scratch/build/$1/consumer"
}

# install_as NAME [OPTION...]: moves the files afterwards, as they must not know their place.
install_as() {
  configure "$checkout" "$build" -DGLUEBALL_BUILD_TESTS=OFF -DGLUEBALL_BUILD_EXAMPLES=OFF "${@:2}"
  cmake --build "$build"
  cmake --install "$build" --strip --prefix "$scratch/staged" >/dev/null
  mv "$scratch/staged" "$scratch/$1"
  consume_with_cmake "$1" -DCMAKE_PREFIX_PATH="$scratch/$1"
}

# consume_with_flags NAME FLAG...
consume_with_flags() {
  c++ -std=c++20 -I"$scratch/$1/include" "$project/main.cpp" -L"$scratch/$1/lib" "${@:2}" \
    -o "$scratch/by-hand"
  consume "$1-by-hand" env LD_LIBRARY_PATH="$scratch/$1/lib" "$scratch/by-hand"
}

install_as static -DBUILD_SHARED_LIBS=OFF
consume_with_flags static -lglueball -lhwy -lfmt -lzip -lz -ljpeg -lspng
install_as shared -DBUILD_SHARED_LIBS=ON
consume_with_flags shared -lglueball

bytes=$(stat -Lc %s "$scratch/shared/lib/libglueball.so")
echo "The stripped library has $bytes bytes."
((bytes < 10000000)) || fail "the library is over 10 MB"
python3 "$checkout/tests/install/check_exports.py" "$scratch/shared" "$scratch/static"

rm -f "$build"/*.deb
(cd "$build" && cpack)
deb=$(echo "$build"/*.deb)
dpkg-deb --field "$deb" Depends | grep libhwy || fail "the .deb lacks its dependencies"
apt-get install --simulate -qq "$deb"
dpkg-deb --extract "$deb" "$scratch/deb"
consume_with_cmake deb -DCMAKE_PREFIX_PATH="$scratch/deb/usr"
"$scratch/deb/usr/bin/glueball" inspect "$scratch/results/deb/images.glueball" >/dev/null

consume_with_cmake fetched -DCMAKE_BUILD_TYPE=Release -DGLUEBALL_URL="file://$checkout" \
  -DGLUEBALL_TAG="$(git -C "$checkout" rev-parse HEAD)"
echo "Every way gave the same bits. The package is $deb"
