"""Runs the Triton server from NVIDIA's PyPI package: python serve.py REPOSITORY [tritonserver's flags]."""

import importlib.util
import os
import shutil
import sys
import sysconfig
import tempfile
from pathlib import Path


def main(repository: str, *flags: str) -> None:
    package = importlib.util.find_spec("pytriton")
    if package is None or package.origin is None:
        sys.exit("Triton is not installed; run: pip install --requirement deploy/triton/requirements.txt")
    triton = Path(package.origin).parent / "tritonserver"

    # The package has one stub for each Python version, and Triton looks for it in each model's folder.
    stub = triton / "python_backend_stubs" / sysconfig.get_python_version() / "triton_python_backend_stub"
    models = shutil.copytree(repository, Path(tempfile.mkdtemp(prefix="triton-")) / "models")
    for config in models.glob("*/config.pbtxt"):
        (config.parent / stub.name).symlink_to(stub)

    # The stub embeds Python, and has to be told where this one keeps its library and packages.
    os.environ["PYTHONHOME"] = sys.base_prefix
    prepend("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR"))
    prepend("PYTHONPATH", sysconfig.get_path("purelib"))
    server = triton / "bin" / "tritonserver"
    os.execv(
        server, [server, f"--model-repository={models}", f"--backend-directory={triton}/backends", *flags]
    )


def prepend(variable: str, folder: str) -> None:
    os.environ[variable] = os.pathsep.join(filter(None, [folder, os.environ.get(variable)]))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
