"""Renders queries with the chat template, and turns them into tokens for the fast path."""

import re
from dataclasses import replace
from functools import cached_property, lru_cache

import torch
from jinja2 import TemplateError
from PIL import Image

from tacit.inference.backend import Context, Query, Scoring
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.planner import Picture, Prompt, common_length

_ZERO_WIDTH_SPACE = "\u200b"
_BEFORE, _AFTER = "[text before]", "[text after]"
_ANSWER_CUE = "Answer:"

_Part = dict[str, str]
_Message = dict[str, str | list[_Part]]
_PICTURE: _Part = {"type": "image"}


class Chat:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._sees = checkpoint.processor is not None
        self._templater = checkpoint.processor or checkpoint.tokenizer
        self._has_template = bool(self._templater.chat_template) and not checkpoint.picture_first
        self.placeholder = (
            "" if checkpoint.picture_first else str(getattr(self._templater, "image_token", ""))
        )
        """What stands for the picture in the text. Empty where the processor puts the picture first."""
        controls = [
            token.content
            for token in self._tokenizer.added_tokens_decoder.values()
            if len(token.content) > 1 and (token.special or token.content[0] in "<[")
        ]
        # Gemma has 6,000 of them, so a first character must match before the rest are tried.
        starts = re.escape("".join({"<", *(control[0] for control in controls)}))
        names = "|".join(map(re.escape, controls)) or "(?!)"
        self._control = re.compile(f"(?=[{starts}])(?=(?:{names}))(.)", re.DOTALL)
        # Some templates take a list of parts only from the user: they fail on another's, or print the list.
        self._roles_with_parts = {"system", "user", "assistant"} if self._sees else set()
        if not self._shows("assistant", "user", "assistant"):
            self._roles_with_parts.discard("assistant")
        if not self._shows("system", "system", "user"):
            self._roles_with_parts.discard("system")
        self._takes_system = self._shows("system", "system", "user")
        # Mistral's put the system prompt into the last message, and drop it if that is a prefill.
        self._takes_system_with_prefill = self._shows("system", "system", "user", "assistant")

    def render(self, query: Query, with_picture: bool) -> str:
        prefill = self._as_text(query.answer_prefill) if query.scoring is Scoring.LETTER else ""
        if not self._has_template:
            return self._render_bare(query.context, query.prompt, with_picture, prefill)
        takes_system = self._takes_system_with_prefill if prefill else self._takes_system
        messages = self._messages(query.context, query.prompt, with_picture, takes_system)
        if prefill:
            messages.append(self._message("assistant", prefill))
        return self._apply(messages, add_generation_prompt=not prefill, continue_final_message=bool(prefill))

    def adds_special_tokens(self, text: str) -> bool:
        """Whether the tokenizer adds the start token, by the same rule as apply_chat_template."""
        if not self._has_template:
            return True
        start = self._tokenizer.bos_token
        return self._sees and not (start and text.startswith(start))

    def _as_text(self, text: str) -> str:
        """A zero-width space inside a control token's name makes the tokenizer read it as ordinary text."""
        return self._control.sub(rf"\1{_ZERO_WIDTH_SPACE}", text)

    def _render_bare(self, context: Context, prompt: str, with_picture: bool, prefill: str) -> str:
        opening = [context.system_prompt] if context.system_prompt else []
        opening += [f"{turn.user}\n{_ANSWER_CUE} {turn.assistant}" for turn in context.turns]
        before = "\n\n".join([*opening, context.preamble])
        picture = f"{self.placeholder}\n" if with_picture and self.placeholder else ""
        return f"{self._join(before, picture, prompt)}\n{prefill or _ANSWER_CUE}"

    def _join(self, before: str, picture: str, after: str) -> str:
        if not picture:
            return self._as_text(before + after)
        return self._as_text(before) + picture + self._as_text(after)

    def _messages(
        self, context: Context, prompt: str, with_picture: bool, takes_system: bool
    ) -> list[_Message]:
        messages = []
        opening = f"{context.system_prompt}\n\n" if context.system_prompt else ""
        if opening and takes_system:
            messages.append(self._message("system", self._as_text(context.system_prompt)))
            opening = ""
        for turn in context.turns:
            messages.append(self._message("user", self._as_text(opening + turn.user)))
            messages.append(self._message("assistant", self._as_text(turn.assistant)))
            opening = ""
        before = opening + context.preamble
        if with_picture and self._inline_picture is None:
            parts = [_text(self._as_text(before))] if before else []
            return [*messages, {"role": "user", "content": [*parts, _PICTURE, _text(self._as_text(prompt))]}]
        picture = (self._inline_picture or "") if with_picture else ""
        return [*messages, self._message("user", self._join(before, picture, prompt))]

    def _message(self, role: str, text: str) -> _Message:
        return {"role": role, "content": [_text(text)] if role in self._roles_with_parts else text}

    def _apply(self, messages: list[_Message], **options: bool) -> str:
        return str(self._templater.apply_chat_template(messages, tokenize=False, **options))

    def _shows(self, role: str, *roles: str) -> bool:
        """Whether one role's text comes out as it is, in a talk of these roles."""
        if not self._has_template:
            return False
        try:
            shown = self._apply([self._message(each, _BEFORE if each == role else _AFTER) for each in roles])
        except (TemplateError, TypeError):
            return False
        return _BEFORE in shown and repr(_BEFORE) not in shown

    @cached_property
    def _inline_picture(self) -> str | None:
        """The picture's markup, for a template that would move it before the shots, as LLaVA's does."""
        shown = self._apply([{"role": "user", "content": [_text(_BEFORE), _PICTURE, _text(_AFTER)]}])
        if not self.placeholder or self.placeholder not in shown[: shown.index(_BEFORE)]:
            return None
        start = common_length(shown, self._apply([self._message("user", _BEFORE)]))
        return shown[min(start, shown.index(self.placeholder)) : shown.index(_BEFORE)]


def _text(text: str) -> _Part:
    return {"type": "text", "text": text}


class Encoder:
    def __init__(self, checkpoint: Checkpoint, chat: Chat) -> None:
        self._checkpoint = checkpoint
        self._chat = chat
        self._context_tokens = lru_cache(maxsize=64)(self._opening_tokens)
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
        if picture is None:
            tokens = self._opening_tokens(text)
            unasked = self._context_tokens(self._chat.render(replace(query, prompt=""), with_picture=False))
            return Prompt(query, tokens, common_length(unasked, tokens[:-1]))
        placeholder = self._chat.placeholder
        if not placeholder:
            return Prompt(query, picture.tokens + self._opening_tokens(text), 0, picture)
        # A tokenizer treats the text next to a control token specially, so each side keeps the placeholder.
        before, after = text.replace(placeholder, placeholder.join(picture.margins)).split(placeholder)
        context = self._context_tokens(before + placeholder)[:-1]
        question = self._checkpoint.tokenizer.encode(placeholder + after, add_special_tokens=False)[1:]
        return Prompt(query, (*context, *picture.tokens, *question), len(context), picture)

    def _opening_tokens(self, text: str) -> tuple[int, ...]:
        opened = self._chat.adds_special_tokens(text)
        return tuple(self._checkpoint.tokenizer.encode(text, add_special_tokens=opened))
