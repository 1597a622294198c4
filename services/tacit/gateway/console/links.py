"""The addresses of pages. A run's name, "runs/ID", is also its page's path."""

from urllib.parse import quote, urlencode

from tacit.core.answers import Answer
from tacit.core.report import Report


def url(path: str, **query: object) -> str:
    """Empty values are left out."""
    given = urlencode({key: value for key, value in query.items() if value not in (None, "")})
    return f"{path}?{given}" if given else path


def run_id(name: str) -> str:
    return name.removeprefix("runs/")


def run_name(given: str) -> str:
    """From a name or an id."""
    return f"runs/{run_id(given.strip())}"


def run_url(name: str, part: str = "", **query: object) -> str:
    return url(f"/runs/{quote(run_id(name), safe='')}{part}", **query)


def compare_url(baseline: str, run: str) -> str:
    return f"/compare/{quote(run_id(baseline), safe='')}/{quote(run_id(run), safe='')}"


def model_url(model: str, suite: str = "", **query: object) -> str:
    return url(f"/models/{quote(model, safe='')}", suite=suite, **query)


def answer_url(report: Report, answer: Answer) -> str:
    # An item's id may hold anything, so it cannot be a part of the path.
    return run_url(report.run, "/answer", item=answer.item_id, shots=answer.shots, variant=answer.variant)
