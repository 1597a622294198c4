"""Records the Python names of a release. Run it with that release's source on the path:

python tests/compatibility/write_api.py SOURCE tests/compatibility/releases/VERSION/api.json
"""

import ast
import importlib
import inspect
import json
import sys
from pathlib import Path


def parameters(value):
    """Those that a caller may name, in order. A "*" stands before the ones that must be named."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    marks = {inspect.Parameter.VAR_KEYWORD: "**", inspect.Parameter.KEYWORD_ONLY: "*"}
    return [
        marks.get(each.kind, "") + each.name + ("" if each.default is each.empty else "=")
        for each in found
        if each.kind is not each.VAR_POSITIONAL
    ]


def public_names(path):
    """What the module defines or lists in `__all__`, and the methods of its classes."""
    for node in ast.parse(path.read_text(encoding="utf-8")).body:
        targets = getattr(node, "targets", [getattr(node, "target", node)])
        for name in (getattr(each, "id", getattr(each, "name", "_")) for each in targets):
            if name == "__all__":
                yield from ast.literal_eval(node.value)
            elif not name.startswith("_") and name != "logger":
                yield name
                members = node.body if isinstance(node, ast.ClassDef) else ()
                yield from (f"{name}.{each.name}" for each in members if getattr(each, "name", "_")[0] != "_")


def resolve(module, name):
    value = importlib.import_module(module)
    for part in name.split("."):
        value = getattr(value, part)
    return value


def record(source):
    api = {}
    for path in sorted(source.glob("*/tacit/**/*.py")):
        root, *parts = path.relative_to(source).with_suffix("").parts
        if root in ("protos", "deploy") or {"migrations", "__main__"} & set(parts):
            continue
        module = ".".join(parts).removesuffix(".__init__")
        api[module] = {name: " ".join(parameters(resolve(module, name))) for name in public_names(path)}
    return api


if __name__ == "__main__":
    Path(sys.argv[2]).write_text(json.dumps(record(Path(sys.argv[1])), indent=1) + "\n")
