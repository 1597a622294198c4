#!/usr/bin/env bash
# Installs lmms-eval for the ladder benchmark into FOLDER, in an environment of its own.
set -euo pipefail
folder=${1:?usage: install_peers.sh FOLDER}
constraints=$(dirname "$0")/../../constraints.txt

"${PYTHON:-python3}" -m venv "$folder/lmms-eval"
install() { "$folder/lmms-eval/bin/python" -m pip install --quiet --no-compile "$@"; }
# Tacit's own torch and transformers, so that only the harness differs.
install --constraint "$constraints" torch transformers accelerate pillow pydantic jinja2
# Only what its huggingface model imports: the whole list brings torchvision, and with it another torch.
install evaluate loguru pytz tenacity
install --no-deps lmms-eval==0.7.3
