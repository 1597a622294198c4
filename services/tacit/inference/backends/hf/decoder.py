"""Runs planned passes through the checkpoint's own decoder."""

import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
from torch import Tensor
from transformers import Cache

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
        tree_pass = Pass(segments, self._last_layer)
        inputs = self._inputs(pieces)
        with self._tree_attention(), self._last_mlp_only_at(tree_pass.wanted):
            hidden = self._decoder(**inputs, use_cache=False, tree_pass=tree_pass).last_hidden_state[0]
        return self._logits(hidden[tree_pass.wanted.to(hidden.device)])

    @torch.inference_mode()
    def extend(self, cache: Cache, piece: Piece) -> Tensor:
        """Add the piece to transformers' own cache. Returns the next token's logits, on the CPU."""
        hidden = self._decoder(**self._inputs([piece]), use_cache=True, cache=cache).last_hidden_state[0]
        return self._logits(hidden[-1:])[0]

    def _logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self._model.get_output_embeddings()(hidden)
        return logits.float().cpu()

    def _inputs(self, pieces: Sequence[Piece]) -> dict[str, object]:
        tokens = torch.tensor(
            [max(token, -1) for piece in pieces for token in piece.tokens], device=self._model.device
        )
        embeddings = self._model.get_input_embeddings()(tokens.clamp(min=0))
        positions = torch.cat([_positions(piece) for piece in pieces], dim=1).to(embeddings.device)
        inputs = {
            "inputs_embeds": embeddings[None],
            "position_ids": positions[:, None] if self._has_grid else positions[:1],
        }
        shown = [
            self._features(picture)[:, rows] for piece in pieces for picture, rows in _feature_rows(piece)
        ]
        if shown:
            is_feature = (tokens < 0).to(embeddings.device)
            embeddings[is_feature], *deeper = torch.cat(shown, dim=1).to(embeddings)
            if deeper:
                inputs |= {"visual_pos_masks": is_feature[None], "deepstack_visual_embeds": deeper}
        return inputs

    def _features(self, picture: Picture) -> Tensor:
        if picture.load:
            picture = picture.load()
        if picture.features is None:
            accepted = inspect.signature(self._model.get_image_features).parameters
            inputs = {
                name: tensor.to(self._model.device, self._model.dtype if tensor.is_floating_point() else None)
                for name, tensor in picture.inputs.items()
                if name in accepted
            }
            output = self._model.get_image_features(**inputs, return_dict=True)
            depths = [
                torch.cat([part.reshape(-1, part.shape[-1]) for part in parts]).to(self._model.device)
                for parts in (output.pooler_output, *(getattr(output, "deepstack_features", None) or ()))
            ]
            if len(depths[0]) != -min(picture.tokens):
                raise ValueError(
                    f"the picture has {len(depths[0])} features for {-min(picture.tokens)} tokens"
                )
            picture.features = torch.stack(depths)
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


def _feature_rows(piece: Piece) -> Iterator[tuple[Picture, list[int]]]:
    """The pictures within the piece, each with the rows of its features that the piece holds."""
    for first, picture in piece.prompt.pictures:
        within = picture.tokens[max(piece.start - first, 0) : max(piece.start + len(piece.tokens) - first, 0)]
        if rows := [-1 - token for token in within if token < 0]:
            yield picture, rows


def _positions(piece: Piece) -> Tensor:
    """[3, tokens]. A picture on a grid takes fewer positions than tokens, which shifts later tokens."""
    indices = torch.arange(piece.start, piece.start + len(piece.tokens))
    positions, saved = indices.expand(3, -1), 0
    for first, picture in piece.prompt.pictures:
        if picture.grid is None or first >= piece.start + len(piece.tokens):
            break
        count = len(picture.tokens)
        start, saved = first - saved, saved + count - int(picture.grid.max()) - 1
        behind = (indices - saved).expand(3, -1)
        if first + count <= piece.start:
            positions = behind
        else:
            inside = start + picture.grid[:, (indices - first).clamp(0, count - 1)]
            positions = torch.where(
                indices < first, positions, torch.where(indices < first + count, inside, behind)
            )
    return positions
