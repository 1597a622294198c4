#!/usr/bin/env bash
# Installs the programs that lint and the external tests need: all of them, or those named as arguments.
# A program that is already there is left alone. Everything but Debian's PostgreSQL and Chromium goes into .tools/.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
tools=$PWD/.tools
mkdir -p "$tools/bin"
PATH=$tools/bin:$PATH$(printf ':%s' /usr/lib/postgresql/*/bin)

wanted=("$@")
[ $# -gt 0 ] || wanted=(buf grpcurl docker-compose helm minio npm llama-server prometheus promtool initdb chromium triton)

is_installed() {
    case $1 in
        triton) cmp -s deploy/triton/requirements.txt "$tools/triton/requirements.txt" ;;
        *) command -v "$1" >/dev/null ;;
    esac
}

needs() { [[ " ${wanted[*]} " == *" $1 "* ]] && ! is_installed "$1"; }

package_of() {
    case $1 in
        helm) echo kubernetes-helm ;;
        minio) echo minio-server ;;
        initdb) echo postgresql ;;
        npm) echo nodejs ;;
        llama-server) echo 'llama.cpp=*=cpu*' ;;
        promtool) echo prometheus ;;
        *) echo "$1" ;;
    esac
}

from_debian() {
    command -v apt-get >/dev/null || return 0
    local program packages=()
    if [ "$(id -u)" = 0 ]; then
        for program in initdb chromium; do needs $program && packages+=("$(package_of $program)"); done
        if [ ${#packages[@]} -gt 0 ] || needs prometheus || needs promtool; then apt-get update -qq; fi
    fi
    if needs prometheus || needs promtool; then unpack_prometheus; fi
    [ ${#packages[@]} = 0 ] ||
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}" >/dev/null
}

# Unpacked, not installed: that needs no root, and starts no system service on port 9090.
unpack_prometheus() (
    mkdir -p "$tools/prometheus" && cd "$tools/prometheus" || exit
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" prometheus
    # Newer releases keep promtool in a package of its own.
    apt-get download -qq -o APT::Sandbox::User="$(id -un)" promtool 2>/dev/null
    for package in ./*.deb; do dpkg --extract "$package" . && rm "$package" || exit; done
    ln -sf "$PWD"/usr/bin/prom* "$tools/bin/"
)

from_conda_forge() {
    local conda program verb=create programs=() packages=()
    conda=$(command -v micromamba mamba conda | head -n 1)
    for program in "$@"; do needs "$program" && programs+=("$program") packages+=("$(package_of "$program")"); done
    [ -n "$conda" ] && [ ${#programs[@]} -gt 0 ] || return 0
    [ -d "$tools/conda" ] && verb=install
    "$conda" $verb --quiet --yes --prefix "$tools/conda" --override-channels -c conda-forge "${packages[@]}" || return
    for program in "${programs[@]}"; do ln -sf "$tools/conda/bin/$program" "$tools/bin/"; done
    [ ! -x "$tools/conda/bin/node" ] || ln -sf "$tools/conda/bin/node" "$tools/bin/"
}

# NVIDIA's Triton server for Python pins NumPy 1, so it has an environment of its own.
triton_environment() {
    needs triton || return 0
    "${PYTHON:-python3}" -m venv "$tools/triton" &&
        "$tools/triton/bin/python" -m pip install --quiet --requirement deploy/triton/requirements.txt &&
        cp deploy/triton/requirements.txt "$tools/triton/"
}

from_debian &
from_conda_forge buf grpcurl docker-compose helm minio npm llama-server &
triton_environment &
wait
from_conda_forge initdb prometheus promtool

status=0
for program in "${wanted[@]}"; do
    is_installed "$program" && continue
    status=1
    case $program in
        triton) fix="pip could not install deploy/triton/requirements.txt, which needs Linux" ;;
        chromium) fix="install Chromium and put it on PATH (Debian: sudo apt-get install chromium)" ;;
        *) fix="install $(package_of "$program") and put it on PATH, or install micromamba and run this again" ;;
    esac
    echo "Missing $program: $fix." >&2
done
exit $status
