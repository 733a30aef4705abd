# Sourced by the checks of this folder. CMAKE_ARGS adds options to every build, as it does for pip.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
read -ra cmake_args <<<"${CMAKE_ARGS:-}"

# Outside the checkout, so that nothing can be found there by accident.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() { echo "FAILED: $*" >&2 && exit 1; }

# configure SOURCE BUILD [OPTION...]
configure() {
  cmake -S "$1" -B "$2" -G Ninja --log-level=WARNING "${cmake_args[@]}" "${@:3}" >/dev/null
}

# consume NAME COMMAND...: runs the outside program, whose files must equal those of its first run.
consume() {
  local folder=$scratch/results/$1
  mkdir -p "$folder"
  echo -n "$1: "
  (cd "$folder" && "${@:2}")
  diff -r "${first_results:=$folder}" "$folder" || fail "$1 gives other bits"
}
