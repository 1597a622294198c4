"""Applies a checkpoint's chat template, which Triton does not do. This does not need transformers."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from huggingface_hub import snapshot_download
from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tacit.core.errors import DataError
from tacit.inference.backend import Context, ContextPicture, FollowUp, Part, Turn, texts_between_pictures
from tacit.runtime.errors import InvalidArgumentError

_FILES = ("chat_template.jinja", "chat_template.json", "tokenizer_config.json")
_PLAIN = (
    "{% for message in messages %}{{ '' if loop.first else '\\n' }}"
    "{% for part in message.content %}{{ part.text }}{% endfor %}{% endfor %}"
)
# These tags only mark spans for training.
_GENERATION_TAG = re.compile(r"(\{%-?\s*)(end)?generation(\s*-?%\})")
_CONTROL_TOKEN = re.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]")
_ADVICE = "set the model argument chat_template to the checkpoint's hub id, its folder or a .jinja file"


class ChatTemplate:
    def __init__(self, source: str, tokenizer: Mapping[str, Any], server_adds_bos: bool = False) -> None:
        """`tokenizer` is the content of tokenizer_config.json."""
        self.omitted_bos = _special_tokens(tokenizer).get("bos_token", "") if server_adds_bos else ""
        self.sha256 = hashlib.sha256(source.encode()).hexdigest()
        # Jinja is set up as transformers does it, so that white space comes out the same.
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        plain_jinja = _GENERATION_TAG.sub(
            lambda tag: f"{tag[1]}{'endif' if tag[2] else 'if true'}{tag[3]}", source
        )
        helpers = {"raise_exception": _raise, "strftime_now": lambda form: datetime.now().strftime(form)}
        self._template = jinja.from_string(plain_jinja, _special_tokens(tokenizer) | helpers)
        added = (token["content"] for token in tokenizer.get("added_tokens_decoder", {}).values())
        self._control_tokens = frozenset(token for token in added if _CONTROL_TOKEN.fullmatch(token))
        marked = Context(preamble="SHOTS")
        with_picture, without = (self.render(marked, "Question", picture=shown) for shown in (True, False))
        if "SHOTS" not in with_picture or "Question" not in with_picture:
            raise DataError("it drops text that stands beside a picture")
        if with_picture == without and source != _PLAIN:
            raise DataError("it has no place for a picture")
        self.picture_first = with_picture != without and with_picture.endswith(
            without[without.find("SHOTS") :]
        )
        self.has_turns = source != _PLAIN
        """A model that applies its own template takes all the text as one message."""
        self.shows_every_picture = self.has_turns and self._shows_every_picture()

    def render(
        self, context: Context, prompt: str, *, picture: bool, follow_ups: Sequence[FollowUp] = ()
    ) -> str:
        messages = [self._message("system", context.system_prompt)] if context.system_prompt else []
        for turn in context.turns:
            messages += [self._message("user", *turn.user_parts), self._message("assistant", turn.assistant)]
        messages.append(self._message("user", *context.preamble_parts, *([None] if picture else []), prompt))
        for each in follow_ups:
            messages += [self._message("assistant", each.assistant), self._message("user", each.user)]
        try:
            return self._template.render(messages=messages, add_generation_prompt=True).removeprefix(
                self.omitted_bos
            )
        except (TemplateError, TypeError) as error:
            raise DataError(f"the chat template rejects the prompt: {error}") from None

    def _shows_every_picture(self) -> bool:
        """Whether a picture in an earlier turn, and a second one in the last, each leave a mark."""
        shown = (ContextPicture(0, "", b""),)
        contexts = (
            Context(preamble="Shots", turns=(Turn("Is it?", "It is.", earlier),), preamble_pictures=second)
            for earlier, second in (((), ()), (shown, ()), (shown, shown))
        )
        with suppress(DataError):
            one, two, three = (len(self.render(context, "Question", picture=True)) for context in contexts)
            return one < two < three
        return False

    def _message(self, role: str, *parts: Part | None) -> dict[str, object]:
        """None stands for the question's picture."""
        content = [
            {"type": "image"}
            if text is None
            else {"type": "text", "text": _CONTROL_TOKEN.sub(self._defuse, text)}
            for text in texts_between_pictures(parts)
        ]
        return {"role": role, "content": content}

    def _defuse(self, found: re.Match[str]) -> str:
        """A zero-width space keeps "<image>" in a question from being read as a second picture."""
        token = found[0]
        return f"{token[0]}\u200b{token[1:]}" if token in self._control_tokens else token


def load_template(argument: str | None, checkpoint: str, adds_bos: bool | None = False) -> ChatTemplate:
    """`checkpoint` comes from the server, so it may name a hub model but never a local file.

    `adds_bos` says whether the server opens a prompt with a BOS token. With None, its tokeniser decides.
    """
    place = argument or checkpoint
    if not place:
        raise InvalidArgumentError(
            f"Triton applies no chat template; {_ADVICE}, or to none if the model does"
        )
    if argument == "none":
        return ChatTemplate(_PLAIN, {})
    try:
        local = argument and Path(argument).exists()
        wanted = [*_FILES, "tokenizer.json"] if adds_bos is None else list(_FILES)
        path = Path(place if local else snapshot_download(place, allow_patterns=wanted))
        files = [path] if path.is_file() else [path / name for name in _FILES if (path / name).exists()]
        source = next(filter(None, (_settings(file).get("chat_template") for file in files)), None)
        if not isinstance(source, str):
            raise DataError("it holds no chat template")
        config = files[0].with_name("tokenizer_config.json")
        tokenizer = _settings(config) if config.exists() else {}
        if adds_bos is None:
            adds_bos = _tokenizer_adds_bos(files[0].with_name("tokenizer.json"), tokenizer, source)
        return ChatTemplate(source, tokenizer, adds_bos)
    except Exception as error:  # The hub's errors share no class with each other, or with Jinja's.
        cause = str(error).strip().partition("\n")[0]
        raise InvalidArgumentError(f"chat template {place}: {cause}; {_ADVICE}") from None


def _tokenizer_adds_bos(file: Path, config: Mapping[str, Any], template: str) -> bool:
    if not file.exists():
        return bool(config.get("add_bos_token", "bos_token" in template))
    # Llama 3 says so only here.
    processor = _settings(file).get("post_processor") or {}
    openings = (step["single"][0] for step in processor.get("processors", [processor]) if step.get("single"))
    bos = _special_tokens(config).get("bos_token", "")
    return any(opening.get("SpecialToken", {}).get("id") == bos for opening in openings)


def _settings(file: Path) -> dict[str, Any]:
    text = file.read_text(encoding="utf-8-sig")
    return json.loads(text) if file.suffix == ".json" else {"chat_template": text}


def _special_tokens(settings: Mapping[str, Any]) -> dict[str, str]:
    tokens = {name: one.get("content") if isinstance(one, dict) else one for name, one in settings.items()}
    return {
        name: token for name, token in tokens.items() if name.endswith("_token") and isinstance(token, str)
    }


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)
