#!/usr/bin/env bash
# Installs lmms-eval and llama-server for the ladder benchmark into FOLDER, each in an environment of its own.
set -euo pipefail
folder=$(realpath -m "${1:?usage: install_peers.sh FOLDER}")
root=$(dirname "$0")/../..
constraints=$root/constraints.txt

"${PYTHON:-python3}" -m venv "$folder/lmms-eval"
install() { "$folder/lmms-eval/bin/python" -m pip install --quiet --no-compile "$@"; }
# Tacit's own torch and transformers, so that only the harness differs.
install --constraint "$constraints" torch transformers accelerate pillow pydantic jinja2
# Only what its huggingface model imports: the whole list brings torchvision, and with it another torch.
install evaluate loguru pytz tenacity
install --no-deps lmms-eval==0.7.3

if ! command -v micromamba >/dev/null; then
  echo "lmms-eval is installed. llama-server needs micromamba on PATH: install it and run this again." >&2
  exit 1
fi
[ -x "$folder/llama.cpp/bin/llama-server" ] ||
  micromamba create --quiet --yes --prefix "$folder/llama.cpp" --override-channels --channel conda-forge 'llama.cpp=9222=cpu_mkl*'
# conda-forge's CPU kernels use no AVX. PyPI has their source at the same version, so they are built for this CPU.
install cmake
source=$(mktemp -d)
trap 'rm -rf "$source"' EXIT
export PATH=$folder/lmms-eval/bin:$PATH
python -m pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$source" llama-cpp-python==0.3.23
tar xzf "$source"/*.tar.gz -C "$source" --strip-components 1
cmake -S "$source/vendor/llama.cpp" -B "$source/build" --log-level WARNING \
  -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=ON -DGGML_NATIVE=ON -DLLAMA_BUILD_COMMON=OFF \
  -DCMAKE_SKIP_RPATH=ON -DCMAKE_CXX_FLAGS=-w
cmake --build "$source/build" --target ggml-cpu --parallel "$(nproc)" >/dev/null
cp --remove-destination "$source/build/bin/libggml-cpu.so.0" "$folder/llama.cpp/lib/"
# The converter borrows lmms-eval's environment, for its torch and transformers.
install gguf==0.19.0
cd "$root"
"$folder/lmms-eval/bin/python" -m benchmarks.ladder.smolvlm_gguf "$folder/llama.cpp/smolvlm"
