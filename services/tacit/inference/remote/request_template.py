"""A JSON request with places such as {{prompt}}. It is parsed first, so no value can change its shape."""

import json
import re
from collections.abc import Mapping

_PLACE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_STRING_OR_PLACE = re.compile(rf'("(?:[^"\\]|\\.)*")|{_PLACE.pattern}')


def parse_template(template: object) -> object:
    """Takes JSON text, in which a place needs no quotes, or what YAML has already parsed."""
    if not isinstance(template, str):
        return template
    quoted = _STRING_OR_PLACE.sub(lambda found: found[1] or json.dumps(found[0]), template)
    try:
        return json.loads(quoted.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        cause = (
            f"{error.msg}, on line {error.lineno}" if isinstance(error, json.JSONDecodeError) else "too large"
        )
        raise ValueError(f'is not JSON ({cause}); write it like {{"text": "{{{{prompt}}}}"}}') from None


def places_in(template: object) -> set[str]:
    if isinstance(template, str):
        return set(_PLACE.findall(template))
    inner = (
        template.values() if isinstance(template, dict) else template if isinstance(template, list) else ()
    )
    return {place for value in inner for place in places_in(value)}


def filled(template: object, values: Mapping[str, object]) -> object:
    """A place that stands alone takes its value's type. Inside a longer string, it becomes text."""
    if isinstance(template, dict):
        return {name: filled(inner, values) for name, inner in template.items()}
    if isinstance(template, list):
        return [element for inner in template for element in _elements(inner, values)]
    if not (isinstance(template, str) and (places := places_in(template))):
        return template
    if _PLACE.fullmatch(template) or all(values[place] is None for place in places):
        return values[places.pop()]
    return _PLACE.sub(lambda found: _as_text(values[found[1]]), template)


def _elements(template: object, values: Mapping[str, object]) -> list[object]:
    """What one element of a list becomes: nothing if its places are empty, and a list's own elements."""
    places = places_in(template)
    if places and all(values[place] in (None, "") for place in places):
        return []
    value = filled(template, values)
    return value if isinstance(template, str) and isinstance(value, list) else [value]


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
