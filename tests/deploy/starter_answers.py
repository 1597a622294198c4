"""Lets a scripted model answer the starter set."""

from tacit.datasets.dataset import open_dataset
from tacit.datasets.pictures import decode_picture

_STARTER = open_dataset("starter")
_ITEMS = list(_STARTER.items())


def starter_letter(role: str, prompt: str, picture: bytes) -> str:
    """The letter of the option with that role. Items share their words, so the picture tells them apart."""
    seen = decode_picture(picture)
    for item in _ITEMS:
        lines = {option.role: f". {option.text}\n" for option in item.options}
        same_words = item.question in prompt and all(line in prompt for line in lines.values())
        if same_words and decode_picture(_STARTER.picture_path(item.image).read_bytes()) == seen:
            return prompt[prompt.rindex(lines[role]) - 1]
    raise LookupError(f"no starter item is in {prompt!r}")
