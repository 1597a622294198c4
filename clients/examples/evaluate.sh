#!/usr/bin/env bash
# Scores a model on the starter set with grpcurl, and prints the report as JSON: evaluate.sh HOST:PORT MODEL
set -euo pipefail
address=$1 model=$2

call() { grpcurl -plaintext -emit-defaults -d "$2" "$address" "tacit.v1.OrchestratorService/$1"; }

run=$(call CreateRun '{"run": {"model": "'"$model"'", "settings": {"shots": [0, 32], "limit": 12}}}' |
    grep -o 'runs/[^"]*')
# The stream ends when the run does, whether or not it succeeded.
call WatchRun '{"name": "'"$run"'"}' | grep RUN_STATE_SUCCEEDED >/dev/null ||
    { call GetRun '{"name": "'"$run"'"}' >&2; exit 1; }
call GetReport '{"run": "'"$run"'"}'
