"""Lets a scripted model answer the starter set."""

from functools import cache

from tacit.benchmark.datasets import open_dataset


@cache
def _roles_by_question() -> list[tuple[str, dict[str, str]]]:
    items = open_dataset("starter").items()
    return [(item.question, {option.text: option.role for option in item.options}) for item in items]


def starter_letter(role: str, prompt: str) -> str:
    """The letter under which the prompt shows the option with that role."""
    for question, roles in _roles_by_question():
        if question in prompt and all(f". {text}\n" in prompt for text in roles):
            text = next(text for text in roles if roles[text] == role)
            return prompt[prompt.rindex(f". {text}\n") - 1]
    raise LookupError(f"no starter item is in {prompt!r}")
