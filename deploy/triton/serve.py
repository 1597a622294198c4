"""Runs the Triton server from NVIDIA's PyPI package: python serve.py REPOSITORY [tritonserver's flags].

Models import from this environment first, and then from the folders on PYTHONPATH.
"""

import importlib.util
import os
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path


def main(repository: str, *flags: str) -> None:
    package = importlib.util.find_spec("pytriton")
    if package is None or package.origin is None:
        sys.exit("Triton is not installed; run: pip install --requirement deploy/triton/requirements.txt")
    triton = Path(package.origin).parent / "tritonserver"
    scratch = Path(tempfile.mkdtemp(prefix="triton-"))
    link_python_backend(triton, scratch / "backends" / "python")
    choose_python_for_models(scratch / "python")
    server = triton / "bin" / "tritonserver"
    folders = [f"--model-repository={repository}", f"--backend-directory={scratch / 'backends'}"]
    os.execv(server, [server, *folders, *flags])


def link_python_backend(triton: Path, backend: Path) -> None:
    """The package has one stub for each Python version, and Triton wants it beside the backend."""
    stub = triton / "python_backend_stubs" / sysconfig.get_python_version() / "triton_python_backend_stub"
    if not stub.exists():
        sys.exit(f"This Triton has no stub for Python {sysconfig.get_python_version()}; use 3.11 or 3.12")
    backend.mkdir(parents=True)
    for file in (stub, *(triton / "backends" / "python").glob("*.*")):
        (backend / file.name).symlink_to(file)


def choose_python_for_models(environment: Path) -> None:
    """The stub ignores PYTHONPATH, and takes the environment of the first python3 on PATH.

    Ours comes first in it, since with NumPy 2 the stub garbles every string.
    """
    venv.create(environment, symlinks=True)
    folders = [sysconfig.get_path("purelib"), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))
    (packages / "models.pth").write_text("\n".join(str(Path(one).absolute()) for one in folders if one))
    prepend("PATH", str(environment / "bin"))
    prepend("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR"))


def prepend(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
