#!/usr/bin/env bash
# Installs the Python package in each way into a new venv, and uses it there. Git serves HEAD.
# usage: wheel.sh PYTHON_WITH_PYTORCH_AND_ONNX_RUNTIME
source "$(dirname "$0")/common.sh"

peers=$(realpath --no-symlinks "$1")
dist=$checkout/build/dist
user=$checkout/tests/install/use_package.py
cd "$scratch"

# use NAME REQUIREMENT
use() {
  python3 -m venv "$1"
  "$1/bin/pip" install -q "$2"
  PATH=$scratch/$1/bin "$1/bin/python" "$user"
  echo "$1: trained, exported, imported and ran, in a forked child too"
}

python3 -m venv tools
tools/bin/pip install -q 'pip>=25.1'
tools/bin/pip install -q --group "$checkout/pyproject.toml:packaging"
rm -rf "$dist"
tools/bin/python -m build -q --sdist --outdir "$dist" "$checkout"
# Installing an sdist is making this wheel of it, and installing that.
tools/bin/pip wheel -q --no-deps --no-cache-dir --wheel-dir plain "$dist"/*.tar.gz
use sdist plain/*.whl

PATH=$scratch/tools/bin:$PATH auditwheel repair --strip --wheel-dir "$dist" plain/*.whl
use wheel "$dist"/*.whl
bytes=$(du -sbc wheel/lib/*/site-packages/glueball* | tail -1 | cut -f1)
echo "The installed wheel has $bytes bytes."
((bytes < 25000000)) || fail "the installed wheel is over 25 MB"
if ldd wheel/lib/*/site-packages/glueball/_core.*.so |
  grep -vE "=> $scratch/|linux-vdso|ld-linux|lib(c|m|z|gcc_s|stdc\+\+)\.so"; then
  fail "the wheel needs these libraries of the system"
fi

# PyTorch and ONNX Runtime import NumPy, so naming it after either would change nothing.
tools/bin/pip install -q --no-deps --target beside "$dist"/*.whl
for pair in "torch onnxruntime" "onnxruntime torch"; do
  read -r one other <<<"$pair"
  for order in {,"numpy "}{"glueball $pair","$one glueball $other","$pair glueball"} \
    "glueball numpy $pair"; do
    read -ra modules <<<"$order"
    PYTHONPATH=beside PATH=$scratch/beside/bin "$peers" "$user" "${modules[@]}"
    echo "in one process: $order"
  done
done

use git "git+file://$checkout"
echo "Every way worked. The wheel and the sdist are in $dist"
