"""DeBERTa scores each token against 512 relative positions, of which a sentence has a tenth."""

from functools import partial
from typing import Any

import torch


def skip_unused_positions(model: Any) -> None:
    """It changes no result, and leaves any other family alone."""
    if model.config.model_type == "deberta-v2":
        for module in model.modules():
            if span := getattr(module, "pos_ebd_size", None):
                module.register_forward_pre_hook(partial(_narrowed, span), with_kwargs=True)


def _narrowed(
    span: int, attention: Any, arguments: tuple[torch.Tensor, ...], named: dict[str, Any]
) -> tuple[tuple[torch.Tensor, ...], dict[str, Any]]:
    """The embeddings are those of the distances from -span on. No distance in a text reaches its length."""
    needed = attention.pos_ebd_size = min(arguments[0].shape[1], span)
    return arguments, named | {"rel_embeddings": named["rel_embeddings"][span - needed : span + needed]}
