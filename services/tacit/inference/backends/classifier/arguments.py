"""The model arguments of a classifier."""

from dataclasses import dataclass, replace

from tacit.inference.backend import ModelSpec
from tacit.inference.backends.hf import arguments as hf
from tacit.runtime.errors import InvalidArgumentError

_NAMES = ("device", "dtype", "revision", "trust_remote_code", "threads", "batch_tokens", "labels")


@dataclass(frozen=True)
class Arguments:
    loading: hf.Arguments
    labels: tuple[str, ...]
    """Names for the outputs, in place of the checkpoint's."""


def read_arguments(spec: ModelSpec) -> Arguments:
    if spec.base_url:
        raise InvalidArgumentError("classifier/ models run in this process and take no base URL; drop it")
    for name in spec.args:
        if name not in _NAMES:
            raise InvalidArgumentError(
                f"a classifier has no argument {name!r}; use one of {', '.join(_NAMES)}"
            )
    # In half precision, a verdict near a threshold would depend on the batch and the hardware.
    given = {"dtype": "float32", **spec.args}
    labels = given.pop("labels", [])
    names = labels if isinstance(labels, list) else str(labels).split(",")
    return Arguments(hf.read_arguments(replace(spec, args=given)), tuple(map(str, names)))
