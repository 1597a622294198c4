"""Attention over a tree of blocks, registered with transformers.

Attention runs on each block in place, and the partial results are merged by their log-sum-exp. So the
shots' keys and values are never copied, masked or repeated for grouped heads.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor
from transformers import AttentionInterface

from tacit.inference.backends.hf.planner import Anchor, Block, Segment, lineage

IMPLEMENTATION = "tacit_tree"
# CUDA's memory-efficient kernel wants each row of a mask to start on such a boundary.
_MASK_ALIGNMENT = 16


@dataclass
class _Own:
    """Queries that attend to their own block."""

    rows: slice
    block: Block
    visible: Tensor | None
    """Queries by keys, or None for plain causal attention."""
    _biases: dict[torch.device, Tensor] = field(default_factory=dict)

    def bias(self, like: Tensor) -> Tensor | None:
        if self.visible is not None and like.device not in self._biases:
            queries, keys = self.visible.shape
            bias = like.new_zeros(queries, keys + -keys % _MASK_ALIGNMENT)[:, :keys]
            self._biases[like.device] = bias.masked_fill_(~self.visible.to(like.device), -torch.inf)
        return self._biases.get(like.device)


class _Reads:
    """What some of a pass's queries attend to."""

    def __init__(self, segments: Sequence[Segment], queries: Sequence[Sequence[int]]) -> None:
        """For each segment, `queries` lists positions in its block."""
        self.own: list[_Own] = []
        spans: dict[Anchor, list[slice]] = {}
        start = 0
        for segment, places in zip(segments, queries, strict=True):
            if not places:
                continue
            rows = slice(start, start + len(places))
            start = rows.stop
            self.own.append(_Own(rows, segment.block, _visible(segment.block.owners, places)))
            for anchor in lineage(segment.block.after):
                runs = spans.setdefault(anchor, [])
                joins = runs and runs[-1].stop == rows.start
                runs.append(slice(runs.pop().start, rows.stop) if joins else rows)
        self.earlier = [(rows, anchor) for anchor, runs in spans.items() for rows in runs]


class Pass:
    """One forward pass: its segments, laid end to end as a batch of one."""

    def __init__(self, segments: Sequence[Segment], last_layer: int) -> None:
        self._writes: list[tuple[slice, Block]] = []
        self._last_layer = last_layer
        every: list[Sequence[int]] = []
        ends: list[list[int]] = []
        wanted: list[int] = []
        row = 0
        for segment in segments:
            owners = segment.block.owners
            self._writes.append((slice(row, row + len(segment)), segment.block))
            every.append(range(len(owners), len(owners) + len(segment)))
            ends.append([])
            for piece in segment.pieces:
                owners += [id(piece.prompt)] * len(piece.tokens)
                row += len(piece.tokens)
                if segment.final:
                    ends[-1].append(len(owners) - 1)
                    wanted.append(row - 1)
        self.wanted = torch.tensor(wanted, dtype=torch.long)
        """The rows whose logits are read. The last layer computes no others."""
        self._reads = _Reads(segments, every)
        self._last_reads = _Reads(segments, ends)

    def attend(self, layer: int, query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
        """From [heads, tokens, width] to [tokens, heads, width]."""
        fresh = torch.stack((key, value))
        for rows, block in self._writes:
            _append(block, layer, fresh[:, :, rows])
        # [key heads, tokens, group, width]: any run of tokens then folds into one long head without a copy.
        grouped = query.unflatten(0, (len(key), -1)).transpose(1, 2)
        if layer != self._last_layer:
            output = _read(self._reads, layer, grouped.contiguous(), scale)
        else:
            output = torch.zeros_like(grouped)
            wanted = self.wanted.to(query.device)
            output[:, wanted] = _read(self._last_reads, layer, grouped[:, wanted].contiguous(), scale)
        return output.transpose(0, 1).flatten(1, 2)


def _visible(owners: Sequence[int], places: Sequence[int]) -> Tensor | None:
    if len(places) == len(owners) and owners[0] == owners[-1]:
        return None
    owner, place = torch.tensor(owners), torch.tensor(places)
    return (owner[place, None] == owner) & (place[:, None] >= torch.arange(len(owners)))


def _append(block: Block, layer: int, fresh: Tensor) -> None:
    stop = len(block.owners)
    start = stop - fresh.shape[2]
    if start == 0:
        block.layers[layer] = fresh.contiguous()
        return
    held = block.layers[layer]
    if held.shape[2] < stop:
        # Spare room, so that generating does not copy the block at every token.
        held = block.layers[layer] = torch.nn.functional.pad(held, (0, 0, 0, 32 * fresh.shape[2]))
    held[:, :, start:stop] = fresh


def _read(reads: _Reads, layer: int, query: Tensor, scale: float | None) -> Tensor:
    heads, _, group, _ = query.shape
    output = torch.empty_like(query, dtype=torch.float32)
    total = output.new_empty(query.shape[:-1])
    for own in reads.own:
        key, value = own.block.layers[layer][:, :, None, : len(own.block.owners)].expand(
            -1, -1, group, -1, -1
        )
        bias = own.bias(query)
        part, weight = _kernel(query[:, own.rows].transpose(1, 2), key, value, bias, bias is None, scale)
        output[:, own.rows], total[:, own.rows] = part.transpose(1, 2), weight.transpose(1, 2)
    for rows, anchor in reads.earlier:
        key, value = anchor.block.layers[layer][:, None, :, : anchor.length]
        part, weight = _kernel(query[None, :, rows].flatten(2, 3), key, value, None, False, scale)
        weight = weight.reshape(heads, -1, group)
        share = torch.sigmoid(weight - total[:, rows])
        output[:, rows].lerp_(part[0].unflatten(1, (-1, group)).float(), share[..., None])
        total[:, rows] = torch.logaddexp(total[:, rows], weight)
    return output.to(query.dtype)


def _kernel(
    query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, causal: bool, scale: float | None
) -> tuple[Tensor, Tensor]:
    """The kernels behind scaled_dot_product_attention, which itself hides the log-sum-exp."""
    if query.device.type == "cpu":
        output, total = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu(
            query, key, value, is_causal=causal, attn_mask=bias, scale=scale
        )
        return output, total
    if bias is not None:
        bias = bias.expand(*query.shape[:2], -1, -1)
    output, total, *_ = torch.ops.aten._scaled_dot_product_efficient_attention(
        query, key, value, bias, True, is_causal=causal, scale=scale
    )
    return output, total[..., : query.shape[2]]


def _tree_attention(
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    tree_pass: Pass,
    scaling: float | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    layer = module.layer_idx
    assert isinstance(layer, int)
    return tree_pass.attend(layer, query[0], key[0], value[0], scaling)[None], None


AttentionInterface.register(IMPLEMENTATION, _tree_attention)
