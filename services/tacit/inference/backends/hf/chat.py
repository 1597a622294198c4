"""Writes a query as the text that a checkpoint expects."""

import re
from functools import cached_property

from jinja2 import TemplateError

from tacit.inference.backend import Context, Query, Scoring
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.prompt import common_length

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
        self._control = re.compile(f"(?=(?:{'|'.join(map(re.escape, controls)) or '(?!)'}))(.)", re.DOTALL)
        self._takes_system = self._has_template and self._shows_system_prompt()

    def render(self, query: Query, with_picture: bool) -> str:
        prefill = self._as_text(query.answer_prefill) if query.scoring is Scoring.LETTER else ""
        if not self._has_template:
            return self._render_bare(query.context, query.prompt, with_picture, prefill)
        messages = self._messages(query.context, query.prompt, with_picture)
        if prefill:
            messages.append(self._message("assistant", prefill))
        return self._apply(messages, add_generation_prompt=not prefill, continue_final_message=bool(prefill))

    def adds_special_tokens(self, text: str) -> bool:
        """Whether the tokenizer, and not the template, opens the text: as apply_chat_template decides."""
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

    def _messages(self, context: Context, prompt: str, with_picture: bool) -> list[_Message]:
        messages = []
        opening = f"{context.system_prompt}\n\n" if context.system_prompt else ""
        if opening and self._takes_system:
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
        return {"role": role, "content": [_text(text)] if self._sees else text}

    def _apply(self, messages: list[_Message], **options: bool) -> str:
        return str(self._templater.apply_chat_template(messages, tokenize=False, **options))

    def _shows_system_prompt(self) -> bool:
        try:
            return _BEFORE in self._apply([self._message("system", _BEFORE), self._message("user", _AFTER)])
        except TemplateError:
            return False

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
