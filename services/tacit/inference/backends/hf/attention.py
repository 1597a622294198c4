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
# Not minus infinity: a window may hide a whole block from a query, whose share of it must then be 0, not NaN.
_HIDDEN = -30_000


@dataclass
class _Read:
    """Some of a pass's queries, and the keys of one block that they attend to."""

    rows: slice
    block: Block
    keys: slice
    visible: Tensor | None
    """Queries by keys. None is causal attention in the queries' own block, and all keys in an earlier one."""
    _biases: dict[torch.device, Tensor] = field(default_factory=dict)

    def bias(self, like: Tensor, repeats: int = 1) -> Tensor | None:
        if self.visible is not None and like.device not in self._biases:
            hidden = ~self.visible.to(like.device).repeat_interleave(repeats, dim=0)
            queries, keys = hidden.shape
            bias = like.new_zeros(queries, keys + -keys % _MASK_ALIGNMENT)[:, :keys]
            self._biases[like.device] = bias.masked_fill_(hidden, _HIDDEN)
        return self._biases.get(like.device)


class _Reads:
    """What some of a pass's queries attend to, in layers that see the last `window` tokens, or all."""

    def __init__(
        self, segments: Sequence[Segment], queries: Sequence[Sequence[int]], window: int | None
    ) -> None:
        """For each segment, `queries` lists places in its block."""
        self.own: list[_Read] = []
        spans: dict[Anchor, list[slice]] = {}
        # For each query, the index of the first token that it sees.
        firsts: list[int] = []
        for segment, places in zip(segments, queries, strict=True):
            if not places:
                continue
            block, rows = segment.block, slice(len(firsts), len(firsts) + len(places))
            firsts += [block.indices[place] - window + 1 if window else 0 for place in places]
            visible = _visible(segment, places, firsts[rows])
            self.own.append(_Read(rows, block, slice(len(block.owners)), visible))
            first = min(firsts[rows])
            for anchor in lineage(block.after):
                if anchor.block.indices[anchor.length - 1] < first:
                    break
                runs = spans.setdefault(anchor, [])
                joins = runs and runs[-1].stop == rows.start
                runs.append(slice(runs.pop().start, rows.stop) if joins else rows)
        self.earlier = [
            _earlier(rows, anchor, firsts[rows]) for anchor, runs in spans.items() for rows in runs
        ]


class Pass:
    """One forward pass: its segments, laid end to end as a batch of one."""

    def __init__(self, segments: Sequence[Segment], last_layer: int) -> None:
        self._segments = segments
        self._writes: list[tuple[slice, Block]] = []
        self._last_layer = last_layer
        self._every: list[Sequence[int]] = []
        self._ends: list[list[int]] = []
        self._reads: dict[tuple[bool, int | None], _Reads] = {}
        wanted: list[int] = []
        row = 0
        for segment in segments:
            owners = segment.block.owners
            self._writes.append((slice(row, row + len(segment)), segment.block))
            self._every.append(range(len(owners), len(owners) + len(segment)))
            self._ends.append([])
            for piece in segment.pieces:
                owners += [id(piece.prompt)] * len(piece.tokens)
                segment.block.indices += range(piece.start, piece.start + len(piece.tokens))
                row += len(piece.tokens)
                if segment.final:
                    self._ends[-1].append(len(owners) - 1)
                    wanted.append(row - 1)
        self.wanted = torch.tensor(wanted, dtype=torch.long)
        """The rows whose logits are read. The last layer computes no others."""

    def attend(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float | None,
        window: int | None = None,
    ) -> Tensor:
        """From [heads, tokens, width] to [tokens, heads, width]."""
        fresh = torch.stack((key, value))
        for rows, block in self._writes:
            _append(block, layer, fresh[:, :, rows])
        is_last = layer == self._last_layer
        if (is_last, window) not in self._reads:
            self._reads[is_last, window] = _Reads(
                self._segments, self._ends if is_last else self._every, window
            )
        reads = self._reads[is_last, window]
        # [key heads, tokens, group, width]: any run of tokens then folds into one long head without a copy.
        grouped = query.unflatten(0, (len(key), -1)).transpose(1, 2)
        if not is_last:
            output = _read(reads, layer, grouped.contiguous(), scale)
        else:
            output = torch.zeros_like(grouped)
            wanted = self.wanted.to(query.device)
            output[:, wanted] = _read(reads, layer, grouped[:, wanted].contiguous(), scale)
        return output.transpose(0, 1).flatten(1, 2)


def _visible(segment: Segment, places: Sequence[int], firsts: Sequence[int]) -> Tensor | None:
    owners, indices = segment.block.owners, segment.block.indices
    prompts = {id(piece.prompt): piece.prompt for piece in segment.pieces}
    stops = [prompts[owners[place]].next_cut(indices[place] + 1) for place in places]
    if len(prompts) == 1 and firsts[-1] <= indices[0] and stops == [index + 1 for index in indices]:
        return None
    owner, index = torch.tensor(owners), torch.tensor(indices)
    first, stop = torch.tensor(firsts)[:, None], torch.tensor(stops)[:, None]
    return (owner[torch.tensor(places), None] == owner) & (first <= index) & (index < stop)


def _earlier(rows: slice, anchor: Anchor, firsts: Sequence[int]) -> _Read:
    indices = anchor.block.indices
    keys = slice(max(min(firsts) - indices[0], 0), anchor.length)
    if max(firsts) <= indices[keys.start]:
        return _Read(rows, anchor.block, keys, None)
    return _Read(rows, anchor.block, keys, torch.tensor(firsts)[:, None] <= torch.tensor(indices[keys]))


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
        key, value = own.block.layers[layer][:, :, None, own.keys].expand(-1, -1, group, -1, -1)
        bias = own.bias(query)
        part, weight = _kernel(query[:, own.rows].transpose(1, 2), key, value, bias, bias is None, scale)
        output[:, own.rows], total[:, own.rows] = part.transpose(1, 2), weight.transpose(1, 2)
    for earlier in reads.earlier:
        key, value = earlier.block.layers[layer][:, None, :, earlier.keys]
        rows, bias = earlier.rows, earlier.bias(query, group)
        part, weight = _kernel(query[None, :, rows].flatten(2, 3), key, value, bias, False, scale)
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
    sliding_window: int | None = None,
    **_: object,
) -> tuple[Tensor, None]:
    layer = module.layer_idx
    assert isinstance(layer, int)
    return tree_pass.attend(layer, query[0], key[0], value[0], scaling, sliding_window)[None], None


AttentionInterface.register(IMPLEMENTATION, _tree_attention)
