"""Recognises why loading or running a model failed, and says what to do about it."""

import re
from importlib.util import find_spec

import torch

from tacit.core.installing import install_advice

# cuBLAS and the driver allocate outside torch's allocator, so their failures are plain RuntimeErrors.
_NO_MEMORY = re.compile(r"CUBLAS_STATUS_ALLOC_FAILED|CUDA (driver )?error: out of memory")
_EXTRAS = {"torchvision": "torchvision", "gptqmodel": "awq", "num2words": "local"}


def is_out_of_memory(error: Exception) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or bool(_NO_MEMORY.search(str(error)))


def cause_and_fix(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it runs code of its own; read that code, then pass trust_remote_code=true and pin a revision"
    if is_out_of_memory(error):
        return "it does not fit the GPU; use device_map=auto over more GPUs, or a quantised checkpoint"
    if isinstance(error, ImportError):
        for package, extra in _EXTRAS.items():
            if package in str(error).lower() and find_spec(package) is None:
                return f"it needs {package}; {install_advice(extra)}"
        return one_line(error)
    return f"{one_line(error)}; check its files, or serve it elsewhere and use openai/"


def one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
