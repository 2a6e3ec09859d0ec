#!/usr/bin/env bash
# Installs the wheel into a Windows build of Python under Wine, and runs the quick tests and the demo there.
# It needs wine, gcc-mingw-w64-x86-64 and micromamba. Further arguments go to pytest, and leave the demo out.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=${GAMESENV_WINE_FOLDER:-$root/.wine}
python=$work/python
install=("$root/.venv/bin/python" "$root/tests/pip_for.py" windows 3.12 install --quiet --no-compile
  --target "$python/Lib/site-packages")
for_tests=(pytest pytest-xdist httpx onnxruntime sb3-contrib open_spiel nbclient playwright axe-playwright-python)

export WINEPREFIX=$work/prefix WINEDEBUG=-all
# No .NET and no browser. The C and C++ libraries are Microsoft's: with Wine's, an error in torch corrupts the heap.
export WINEDLLOVERRIDES="mscoree=;mshtml=;ucrtbase,vcruntime140,vcruntime140_1,msvcp140,msvcp140_1,msvcp140_atomic_wait=n"
export KMP_AFFINITY=disabled # Torch's OpenMP asks for what Wine does not know.

set_up() {
  mkdir -p "$work"
  WINEDLLOVERRIDES="mscoree=;mshtml=" winecfg -v win10
  micromamba create --yes --quiet --prefix "$python" --platform win-64 --channel conda-forge python=3.12
  rm -f "$python"/api-ms-win-*.dll "$python/DLLs/_wmi.pyd" # Wine 8 cannot load these.

  # Wheels that are built with Rust need this function, which Wine 8 lacks.
  x86_64-w64-mingw32-gcc -shared -o "$python/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *buffer, unsigned long size);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long size) { return SystemFunction036(buffer, size); }
C

  "${install[@]}" --constraint "$root/constraints.txt" "$1[human,notebook,onnx]" "${for_tests[@]}"
  # Wine 8 lacks CopyFile2 too. Without it, shutil copies in its own way.
  echo "import _winapi; del _winapi.CopyFile2" >"$python/Lib/site-packages/sitecustomize.py"
  touch "$work/ready"
}

rm -rf "$work/wheel" "$work/checkout"
"$root/.venv/bin/python" -m pip wheel --quiet --no-deps --wheel-dir "$work/wheel" "$root"
wheel=$(echo "$work"/wheel/*.whl)
[ -e "$work/ready" ] || set_up "$wheel"
"${install[@]}" --no-deps --upgrade "$wheel"

# The tests and what they read, without the packages' source.
mkdir "$work/checkout"
git -C "$root" ls-files -z -- ':!gamesenv' ':!agents' ':!train/gamesenv_train' |
  tar --create --null --directory "$root" --files-from - | tar --extract --directory "$work/checkout"
ln -sfn "$root/../shared" "$work/shared" # Third-party data, where there is any.
cd "$work/checkout"
export WINEPATH="Z:$python;Z:$python/Library/bin" NUMBA_CACHE_DIR="Z:$work/kernels"
wine "$python/python.exe" -m pytest -q -rs -m "not slow" "$@" </dev/null 2>&1 | cat
[ $# -gt 0 ] || wine "$python/python.exe" -m gamesenv_train demo </dev/null 2>&1 | cat
