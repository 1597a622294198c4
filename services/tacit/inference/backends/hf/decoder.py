"""Runs planned passes through the checkpoint's own decoder."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor

from tacit.inference.backends.hf.attention import IMPLEMENTATION, Pass
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.planner import Picture, Piece, Segment


class Decoder:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._model = checkpoint.model
        # BLIP-2 wraps a whole causal model, whose own decoder is one level further down.
        self._decoder = checkpoint.model.get_decoder().get_decoder()
        self._last_layer = checkpoint.text_config.num_hidden_layers - 1
        self._has_grid = checkpoint.has_grid_positions

    @torch.inference_mode()
    def run(self, segments: Sequence[Segment]) -> Tensor:
        """Fill the segments' blocks. Returns the next token's logits for each final piece, on the CPU."""
        pieces = [piece for segment in segments for piece in segment.pieces]
        embeddings = self._embed(pieces)
        positions = torch.cat([_positions(piece) for piece in pieces], dim=1).to(embeddings.device)
        tree_pass = Pass(segments, self._last_layer)
        with self._tree_attention(), self._last_mlp_only_at(tree_pass.wanted):
            hidden = self._decoder(
                inputs_embeds=embeddings[None],
                position_ids=positions[:, None] if self._has_grid else positions[:1],
                use_cache=False,
                tree_pass=tree_pass,
            ).last_hidden_state[0]
        logits: Tensor = self._model.get_output_embeddings()(hidden[tree_pass.wanted.to(hidden.device)])
        return logits.float().cpu()

    def _embed(self, pieces: Sequence[Piece]) -> Tensor:
        tokens = torch.tensor([token for piece in pieces for token in piece.tokens])
        embeddings: Tensor = self._model.get_input_embeddings()(tokens.clamp(min=0).to(self._model.device))
        start = 0
        for piece in pieces:
            if piece.prompt.picture and min(piece.tokens) < 0:
                rows = start + (tokens[start : start + len(piece.tokens)] < 0).nonzero()[:, 0]
                embeddings[rows] = self._features(piece.prompt.picture)[-1 - tokens[rows]].to(embeddings)
            start += len(piece.tokens)
        return embeddings

    def _features(self, picture: Picture) -> Tensor:
        if picture.features is None:
            accepted = inspect.signature(self._model.get_image_features).parameters
            inputs = {
                name: tensor.to(self._model.device, self._model.dtype if tensor.is_floating_point() else None)
                for name, tensor in picture.inputs.items()
                if name in accepted
            }
            parts = self._model.get_image_features(**inputs, return_dict=True).pooler_output
            features = torch.cat([part.reshape(-1, part.shape[-1]) for part in parts])
            if len(features) != -min(picture.tokens):
                raise ValueError(
                    f"the picture has {len(features)} features for {-min(picture.tokens)} tokens"
                )
            picture.features = features
        return picture.features

    @contextmanager
    def _tree_attention(self) -> Iterator[None]:
        config = self._decoder.config
        usual, config._attn_implementation = config._attn_implementation, IMPLEMENTATION
        try:
            yield
        finally:
            config._attn_implementation = usual

    @contextmanager
    def _last_mlp_only_at(self, rows: Tensor) -> Iterator[None]:
        """Nothing attends to the last layer's output, so only the rows that give logits need it."""
        mlp = getattr(getattr(self._decoder, "layers", [None])[-1], "mlp", None)
        if mlp is None or not hasattr(mlp, "down_proj") or not len(rows):
            yield
            return
        whole = mlp.forward

        def forward(hidden: Tensor) -> Tensor:
            chosen = rows.to(hidden.device)
            return torch.zeros_like(hidden).index_copy_(1, chosen, whole(hidden[:, chosen]).to(hidden))

        mlp.forward = forward
        try:
            yield
        finally:
            mlp.forward = whole


def _positions(piece: Piece) -> Tensor:
    """[3, tokens]. A picture on a grid takes fewer positions than tokens, which shifts later tokens."""
    indices = torch.arange(piece.start, piece.start + len(piece.tokens))
    picture = piece.prompt.picture
    if picture is None or picture.grid is None:
        return indices.expand(3, -1)
    first, count = piece.prompt.context_length, len(picture.tokens)
    inside = first + picture.grid[:, (indices - first).clamp(0, count - 1)]
    behind = indices - count + picture.grid.max() + 1
    return torch.where(indices < first, indices, torch.where(indices < first + count, inside, behind))
