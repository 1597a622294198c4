"""Matches the tensors that we know, named as in Triton's vLLM backend, with those of the served model."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from tritonclient.grpc import InferInput, InferResult
from tritonclient.utils import triton_to_np_dtype

from tacit.inference.backends.triton.connection import ServedModel, Tensor
from tacit.runtime.errors import InvalidArgumentError

_INTEGERS = ("INT32", "UINT32", "INT64", "UINT64")
_OUTPUTS = {
    "text_output": ("BYTES",),
    "finish_reason": ("BYTES",),
    "logprobs": ("BYTES",),
    "num_input_tokens": _INTEGERS,
    "num_output_tokens": _INTEGERS,
}
_INPUTS = {
    "text_input": ("BYTES",),
    "image": ("BYTES",),
    "sampling_parameters": ("BYTES",),
    "stream": ("BOOL",),
    "exclude_input_in_output": ("BOOL",),
    **{f"return_{name}": ("BOOL",) for name in _OUTPUTS if name != "text_output"},
    # For models that take these as tensors of their own.
    "max_tokens": _INTEGERS,
    "temperature": ("FP32", "FP64"),
}
_NEEDED = ("text_input", "image", "text_output")


class Tensors:
    def __init__(self, model: ServedModel, renamed: Mapping[str, str]) -> None:
        known = [*_INPUTS, *_OUTPUTS]
        for role in renamed.keys() - known:
            raise InvalidArgumentError(f"{model.name}: tensors: {role!r} is unknown; {_advice(role, known)}")
        self._model = model
        self._inputs = self._match(_INPUTS, model.inputs, renamed, "input")
        self._outputs = self._match(_OUTPUTS, model.outputs, renamed, "output")
        for name, tensor in model.inputs.items():
            if tensor.required and name not in self._inputs.values():
                raise InvalidArgumentError(
                    f"{model.name} requires the input {name!r}; make it optional, "
                    f"or say with the tensors argument which of these it is: {', '.join(_INPUTS)}"
                )

    def takes(self, role: str) -> bool:
        return role in self._inputs

    def takes_several(self, role: str) -> bool:
        return self.takes(role) and self._model.inputs[self._inputs[role]].is_list

    def gives(self, role: str) -> bool:
        return role in self._outputs

    def pack(self, values: Mapping[str, object]) -> list[InferInput]:
        """Values for which the model has no tensor are left out."""
        inputs = []
        for role, name in self._inputs.items():
            if (value := values.get(role)) is None:
                continue
            tensor = self._model.inputs[name]
            given = value if isinstance(value, list) else [value]
            elements = [each.encode() if isinstance(each, str) else each for each in given]
            # With batching there is one dimension more.
            shape = [
                len(elements) if axis == tensor.dimensions - 1 else 1 for axis in range(tensor.dimensions)
            ]
            array = np.array(elements, dtype=triton_to_np_dtype(tensor.datatype)).reshape(shape)
            inputs.append(InferInput(name, shape, tensor.datatype).set_data_from_numpy(array))
        return inputs

    def read(self, results: Sequence[InferResult], role: str) -> list[Any]:
        """The output's first element, from each response that has it."""
        if role not in self._outputs:
            return []
        arrays = (result.as_numpy(self._outputs[role]) for result in results)
        return [array.flat[0] for array in arrays if array is not None and array.size]

    def _match(
        self,
        roles: Mapping[str, Sequence[str]],
        served: Mapping[str, Tensor],
        renamed: Mapping[str, str],
        side: str,
    ) -> dict[str, str]:
        names = {}
        for role, datatypes in roles.items():
            name = renamed.get(role, role)
            if name in served and served[name].datatype in datatypes:
                names[role] = name
            elif name in served:
                raise InvalidArgumentError(
                    f"{self._model.name}: the {side} {name!r} is {served[name].datatype}; "
                    f"it must be {' or '.join(datatypes)}"
                )
            elif role in _NEEDED or role in renamed:
                raise InvalidArgumentError(
                    f"{self._model.name} has no {side} {name!r}; set the model argument "
                    f'tensors={{"{role}": "NAME"}}; {_advice(name, served)}'
                )
        return names


def _advice(name: str, names: Iterable[str]) -> str:
    near = difflib.get_close_matches(name, list(names), n=1)
    return f"did you mean {near[0]!r}?" if near else f"choose from {', '.join(names)}"
