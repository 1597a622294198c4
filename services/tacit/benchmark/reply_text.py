"""Strips a reply down to its words. Every step takes linear time."""

import re

# One private-use character stands in for each option's text, so that the words inside are not read as the
# model's own: an option may say "plan B" or "I cannot answer that".
QUOTE_MARKS = "".join(chr(0xE000 + index) for index in range(10))
AMBIGUOUS_QUOTE = "\ue00a"

_THINKING_TAG = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>|\[(/?)THINK\]", re.IGNORECASE)
_ANSWER_OPENING = re.compile(r"<answer>|<\|begin_of_box\|>|\\boxed\b", re.IGNORECASE)
_LINE_ENDING_TAG = re.compile(
    r"</answer>|</?s>|<\|\w{1,30}\|>|<end_of_\w{1,20}>|```(?:json|text)?", re.IGNORECASE
)
_MARKUP = re.compile(r"\\(?:text|math)[a-z]{0,4}\b|\\[()\[\]]|</?(?:b|i|em|strong|p)>")
_PLAIN_CHARACTERS = str.maketrans(
    {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
    | dict.fromkeys("‘’ʼ", "'")
    | dict.fromkeys("“”„«»", '"')
    | dict.fromkeys("–—", " - ")
    | dict.fromkeys("*`$#{}\u200b\ufeff" + QUOTE_MARKS + AMBIGUOUS_QUOTE, "")
    # İ is the one character that lower() makes longer.
    | {"_": " ", "。": ".", "İ": "I"}
)


def without_thinking(text: str) -> str | None:
    """The text outside reasoning tags, or None if one is never closed."""
    kept: list[str] = []
    start, inside = 0, False
    for tag in _THINKING_TAG.finditer(text):
        if tag[1] or tag[2]:
            if not inside:
                # The chat template opened this one, so all that came before was reasoning.
                kept.clear()
            start, inside = tag.end(), False
        elif not inside:
            kept.append(text[start : tag.start()])
            inside = True
    return None if inside else "\n".join([*kept, text[start:]])


def plain_words(text: str) -> str:
    """The text without Markdown, LaTeX, chat tokens, blank lines and repeated spaces."""
    text = _LINE_ENDING_TAG.sub("\n", _ANSWER_OPENING.sub("\nAnswer: ", text))
    lines = _MARKUP.sub("", text).translate(_PLAIN_CHARACTERS).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))
