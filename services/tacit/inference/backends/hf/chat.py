"""Renders queries with the chat template, and turns them into tokens for the fast path."""

import re
from collections.abc import Sequence
from functools import cached_property

from jinja2 import TemplateError

from tacit.inference.backend import (
    Context,
    ContextPicture,
    Part,
    Query,
    Scoring,
    Turn,
    texts_between_pictures,
)
from tacit.inference.backends.hf.checkpoint import Checkpoint
from tacit.inference.backends.hf.planner import common_length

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
            return self._render_bare(query, with_picture, prefill)
        takes_system = self._takes_system_with_prefill if prefill else self._takes_system
        messages = self._messages(query, with_picture, takes_system)
        if prefill:
            messages.append(self._message("assistant", prefill))
        return self._apply(messages, add_generation_prompt=not prefill, continue_final_message=bool(prefill))

    def shows_every_picture(self) -> bool:
        """Whether the template has a place for a picture in an earlier turn, and for two in the last."""
        if not (self._sees and self.placeholder):
            return False
        shown = (ContextPicture(0, "", b""),)
        context = Context(preamble=_BEFORE, turns=(Turn(_BEFORE, _AFTER, shown),), preamble_pictures=shown)
        try:
            return self.render(Query(0, context, _AFTER, Scoring.TEXT), True).count(self.placeholder) == 3
        except (TemplateError, TypeError, ValueError):
            return False

    def adds_special_tokens(self, text: str) -> bool:
        """Whether the tokenizer adds the start token, by the same rule as apply_chat_template."""
        if not self._has_template:
            return True
        start = self._tokenizer.bos_token
        return self._sees and not (start and text.startswith(start))

    def _as_text(self, text: str) -> str:
        """A zero-width space inside a control token's name makes the tokenizer read it as ordinary text."""
        return self._control.sub(rf"\1{_ZERO_WIDTH_SPACE}", text)

    def _render_bare(self, query: Query, with_picture: bool, prefill: str) -> str:
        context = query.context
        parts: list[Part | None] = [f"{context.system_prompt}\n\n"] if context.system_prompt else []
        for turn in context.turns:
            parts += [*turn.user_parts, f"\n{_ANSWER_CUE} {turn.assistant}\n\n"]
        parts += [*context.preamble_parts, None if with_picture and self.placeholder else "", query.prompt]
        parts += [f"\n{_ANSWER_CUE} {each.assistant}\n\n{each.user}" for each in query.follow_ups]
        return self._join(parts, f"{self.placeholder}\n") + f"\n{prefill or _ANSWER_CUE}"

    def _join(self, parts: Sequence[Part | None], picture: str) -> str:
        """None stands for the question's picture."""
        return "".join(
            picture if text is None else self._as_text(text) for text in texts_between_pictures(parts)
        )

    def _messages(self, query: Query, with_picture: bool, takes_system: bool) -> list[_Message]:
        context, messages = query.context, []
        opening = f"{context.system_prompt}\n\n" if context.system_prompt else ""
        if opening and takes_system:
            messages.append(self._message("system", self._as_text(context.system_prompt)))
            opening = ""
        for turn in context.turns:
            messages.append(self._user([opening, *turn.user_parts]))
            messages.append(self._message("assistant", self._as_text(turn.assistant)))
            opening = ""
        messages.append(
            self._user([opening, *context.preamble_parts, None if with_picture else "", query.prompt])
        )
        for each in query.follow_ups:
            messages += [self._message("assistant", self._as_text(each.assistant)), self._user([each.user])]
        return messages

    def _user(self, parts: Sequence[Part | None]) -> _Message:
        texts = texts_between_pictures(parts)
        if None not in texts:
            return self._message("user", self._join(parts, ""))
        if self._inline_picture is not None:
            return self._message("user", self._join(parts, self._inline_picture))
        return {
            "role": "user",
            "content": [_PICTURE if text is None else _text(self._as_text(text)) for text in texts],
        }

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
