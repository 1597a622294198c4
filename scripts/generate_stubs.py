"""Generate the Python stubs beside the .proto files, or with --check fail if the committed ones differ."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROTOS = Path(__file__).resolve().parent.parent / "protos"


def generate(destination: Path) -> None:
    outputs = [f"--{plugin}_out={destination}" for plugin in ("python", "grpc_python", "mypy", "mypy_grpc")]
    sources = sorted(str(path) for path in PROTOS.rglob("*.proto"))
    # protoc finds the mypy plug-ins on PATH, and the environment may not be activated.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", *outputs, *sources],
        env={**os.environ, "PATH": path},
        check=True,
        stderr=subprocess.PIPE,
    )
    for stub in destination.rglob("*_pb2_grpc.py"):
        if "Stub(" not in stub.read_text() and "Stub:" not in stub.read_text():
            stub.unlink()
            stub.with_suffix(".pyi").unlink()


def stubs_in(folder: Path) -> dict[Path, bytes]:
    paths = [*folder.rglob("*_pb2*.py"), *folder.rglob("*_pb2*.pyi")]
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    with tempfile.TemporaryDirectory() as scratch:
        try:
            generate(Path(scratch))
        except subprocess.CalledProcessError as error:
            sys.exit(error.stderr.decode())
        fresh = stubs_in(Path(scratch))
    committed = stubs_in(PROTOS)
    stale = sorted(name for name in fresh.keys() | committed.keys() if fresh.get(name) != committed.get(name))
    if check and stale:
        sys.exit(f"Stale stubs: {', '.join(map(str, stale))}. Run `make stubs`.")
    for name in stale:
        if name in fresh:
            (PROTOS / name).write_bytes(fresh[name])
        else:
            (PROTOS / name).unlink()


if __name__ == "__main__":
    main()
