"""Turns rendered queries and their pictures into tokens for the fast path."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import torch
from PIL import Image

from tacit.inference.backend import ContextPicture, Query
from tacit.inference.backends.hf.chat import Chat
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.planner import Picture, Prompt, common_length, unique_tokens
from tacit.inference.backends.hf.shot_pictures import ShotFacts, decode_shot


class Encoder:
    def __init__(self, checkpoint: Checkpoint, chat: Chat) -> None:
        self._checkpoint = checkpoint
        self._chat = chat
        self._context_tokens = lru_cache(maxsize=64)(self._opening_tokens)
        self._shot_layout = ShotFacts(self._lay_out)
        # One is enough: passes take a context's pictures in turn, and two may share one.
        self._load = lru_cache(maxsize=1)(lambda shot: self.picture(decode_shot(shot)))
        added = checkpoint.tokenizer.added_tokens_decoder
        self._special = {token for token in added if added[token].special}

    def picture(self, image: Image.Image) -> Picture:
        model = self._checkpoint.model
        inputs = self._checkpoint.processor(
            text=self._chat.placeholder, images=[image], add_special_tokens=False, return_tensors="pt"
        )
        tokens = inputs["input_ids"][0]
        is_feature = tokens == model.config.image_token_id
        if not is_feature.any():
            raise ValueError("the processor gave the picture no tokens")
        marked = torch.where(is_feature, -is_feature.cumsum(0), tokens).tolist()
        # Gemma 3's processor adds blank lines, which join the line break before them in one token.
        fixed = [index for index, token in enumerate(marked) if token < 0 or token in self._special]
        start, stop = fixed[0], fixed[-1] + 1
        decode = self._checkpoint.tokenizer.decode
        grid = None
        if self._checkpoint.has_grid_positions:
            grid = model.base_model.get_rope_index(**inputs)[0][:, 0, start:stop] - start
        return Picture(
            inputs,
            tuple(marked[start:stop]),
            grid,
            margins=(decode(marked[:start]), decode(marked[stop:])),
            two_way=self._checkpoint.has_two_way_pictures,
        )

    def prompt(self, query: Query, picture: Picture | None) -> Prompt:
        text = self._chat.render(query, with_picture=picture is not None)
        shots, placeholder = query.context.pictures, self._chat.placeholder
        if picture is None:
            tokens, placed = self._with_shots(text, shots, self._opening_tokens)
            opening = self._chat.render(replace(query, prompt="", follow_ups=()), with_picture=False)
            unasked, _ = self._with_shots(opening, shots, self._context_tokens)
            return Prompt(query, tokens, common_length(unasked, tokens[:-1]), shots=placed)
        if not placeholder:
            return Prompt(query, picture.tokens + self._opening_tokens(text), 0, picture)
        # A tokenizer treats the text next to a control token specially, so each side keeps the placeholder.
        before, _, after = text.rpartition(placeholder)
        context, placed = self._with_shots(
            before + picture.margins[0] + placeholder, shots, self._context_tokens
        )
        after = placeholder + picture.margins[1] + after
        question = self._checkpoint.tokenizer.encode(after, add_special_tokens=False)[1:]
        return Prompt(
            query, (*context[:-1], *picture.tokens, *question), len(context) - 1, picture, shots=placed
        )

    def _with_shots(
        self, text: str, shots: Sequence[ContextPicture], encode: Callable[[str], tuple[int, ...]]
    ) -> tuple[tuple[int, ...], tuple[tuple[int, Picture], ...]]:
        """The text's tokens, with the shots' pictures for its first placeholders, and where each begins."""
        if not shots:
            return encode(text), ()
        placeholder, layouts = self._chat.placeholder, list(map(self._shot_layout, shots))
        *texts, rest = text.split(placeholder, len(shots))
        spaced = (
            text + placeholder.join(layout.margins) for text, (layout, _) in zip(texts, layouts, strict=True)
        )
        bare, marker = (
            encode("".join(spaced) + rest),
            self._checkpoint.tokenizer.convert_tokens_to_ids(placeholder),
        )
        tokens: list[int] = []
        placed, start = [], 0
        for shot, (layout, own_tokens) in zip(shots, layouts, strict=True):
            stop = bare.index(marker, start)
            tokens += bare[start:stop]
            placed.append((len(tokens), replace(layout, load=partial(self._load, shot))))
            tokens += own_tokens
            start = stop + 1
        return (*tokens, *bare[start:]), tuple(placed)

    def _lay_out(self, shot: ContextPicture) -> tuple[Picture, tuple[int, ...]]:
        layout = replace(self.picture(decode_shot(shot)), inputs={})
        return layout, unique_tokens(layout, shot.sha256)

    def _opening_tokens(self, text: str) -> tuple[int, ...]:
        opened = self._chat.adds_special_tokens(text)
        return tuple(self._checkpoint.tokenizer.encode(text, add_special_tokens=opened))
