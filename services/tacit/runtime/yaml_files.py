"""Reads YAML that people write, and refuses what PyYAML would silently misread."""

import re
from pathlib import Path
from typing import Any

import yaml

from tacit.core.errors import DataError
from tacit.core.limits import MAX_EXPANDED_YAML_LENGTH
from tacit.datasets.files.text import read_text
from tacit.runtime.errors import InvalidArgumentError

_QUOTED_WORD = re.compile(r" '[^'<]{3,}'")
# Pasted from a web page, these look like indentation or a separator, and YAML takes them as text.
_FALSE_SPACE = re.compile(r"^ *(?:-|[\w.-]+:)?\xa0", re.MULTILINE)
_FIXES = {
    r"'\t'": "indent with spaces, not tabs",
    "scanning an alias": "put quotes around a value that starts with *, such as a cron line",
    "escape": "put a value with backslashes, such as a Windows path, in single quotes",
    "a single document": "remove the --- between them",
}


def read_yaml_mapping(path: Path) -> dict[str, Any]:
    try:
        text = read_text(path)
        if space := _FALSE_SPACE.search(text):
            number = text.count("\n", 0, space.start()) + 1
            raise InvalidArgumentError(f"{path}, line {number}: has a no-break space; type a plain space")
        content = yaml.load(text, _Loader)
    except DataError as error:
        raise InvalidArgumentError(str(error)) from None
    except yaml.MarkedYAMLError as error:
        # PyYAML's own text quotes the line, an alias or a tag, any of which may be a secret.
        problem = _QUOTED_WORD.sub("", error.problem or "")
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        signs = f"{error.context} {problem}"
        fix = next((fix for sign, fix in _FIXES.items() if sign in signs), "correct the YAML")
        raise InvalidArgumentError(f"{path}{line}: {problem}; {fix}") from None
    except yaml.YAMLError:
        raise InvalidArgumentError(f"{path}: holds a control character; remove it") from None
    except (ValueError, OverflowError):  # PyYAML's scanner lets these out.
        raise InvalidArgumentError(f"{path}: holds an escape or a number out of range; correct it") from None
    except RecursionError:
        raise InvalidArgumentError(f"{path}: is nested too deeply; correct the YAML") from None
    if content is None:
        return {}
    if not isinstance(content, dict):
        raise InvalidArgumentError(f"{path}: expected `key: value` lines at the top level")
    return {str(key): value for key, value in content.items()}


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._length = 0
        self._lengths: dict[yaml.Node, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        """Counts characters as if each alias were written out: a few nested ones make gigabytes."""
        is_alias, before = self.check_event(yaml.AliasEvent), self._length
        node = super().compose_node(parent, index)
        if not is_alias:
            self._length += 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
            self._lengths[node] = self._length - before
        elif node in self._lengths:
            self._length += self._lengths[node]
        else:
            raise _error("an alias stands inside the value that it names", node)
        if self._length > MAX_EXPANDED_YAML_LENGTH:
            raise _error(f"aliases expand to over {MAX_EXPANDED_YAML_LENGTH:,} characters", node)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        # Before merges are flattened, so that a key may still override one brought in by <<.
        node = super().compose_mapping_node(anchor)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in lines:
                    raise _error(f"`{key.value}` is already set on line {lines[key.value]}", key)
                lines[key.value] = key.start_mark.line + 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        # YAML 1.1 reads 010 as 8, 1:30 as 90, and a model's revision 2025-01-31 as a date.
        kind = node.tag.rpartition(":")[2]
        if isinstance(node, yaml.ScalarNode) and (
            kind == "timestamp" or (kind in ("int", "float") and re.search(r":|^[-+]?0\d", node.value))
        ):
            return node.value
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, TypeError):
            raise _error(f"the value is not a valid {kind}", node) from None


def _error(problem: str, node: yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
