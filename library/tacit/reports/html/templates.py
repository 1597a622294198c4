"""The templates, style and scripts that the report and the console share."""

import json
from dataclasses import asdict
from importlib.resources import files

from jinja2 import BaseLoader, ChoiceLoader, Environment, PackageLoader, StrictUndefined

from tacit.reports.documents.document import Chart


def template_environment(*loaders: BaseLoader) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([*loaders, PackageLoader(__package__, "assets")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    environment.filters["chart_json"] = lambda chart: json.dumps(asdict(chart))
    return environment


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def chart_library() -> str:
    # A browser's developer tools would look for the source map.
    return asset("vendor/chart.umd.min.js").partition("//# sourceMappingURL")[0]
