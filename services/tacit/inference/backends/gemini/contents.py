"""Prompts in the Gemini API's format."""

from tacit.inference.backend import Context
from tacit.inference.remote.adaptation import Body


def conversation(context: Context, parts: list[Body]) -> Body:
    """The context, with `parts` after its preamble in the last user turn."""
    contents: list[Body] = []
    for turn in context.turns:
        contents.append({"role": "user", "parts": [{"text": turn.user}]})
        contents.append({"role": "model", "parts": [{"text": turn.assistant}]})
    if last_turn := [{"text": context.preamble}, *parts] if context.preamble else parts:
        contents.append({"role": "user", "parts": last_turn})
    system = {"systemInstruction": {"parts": [{"text": context.system_prompt}]}}
    return {"contents": contents, **(system if context.system_prompt else {})}
