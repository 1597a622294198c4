"""A verdict as JUnit XML and as Markdown, for CI."""

import re
from xml.etree import ElementTree

from tacit.measures.statistics.decisions import Decision
from tacit.reports.markdown import cell_text, code_span, inert_text
from tacit.verdicts.verdict import Verdict
from tacit.verdicts.wording import CHECK_COLUMNS, check_row, explain, extent, headline, subject

_SUITE = "tacit gate"
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def to_junit(verdict: Verdict) -> str:
    """One test case for each check."""
    cases = [(check.name, check.decision, explain(check)) for check in verdict.checks]
    lines = [subject(verdict), extent(verdict), *verdict.notes, *verdict.advice]
    return _junit(cases, "\n".join(lines), "skipped" if verdict.allowed else "error")


def error_to_junit(message: str) -> str:
    """For a gate that reached no verdict."""
    return _junit([("verdict", Decision.INCONCLUSIVE, message)], "")


def to_markdown(verdict: Verdict) -> str:
    checks = [(cell_text(_printable(name)), *rest) for name, *rest in map(check_row, verdict.checks)]
    rows = [CHECK_COLUMNS, ("---", *["---:"] * 4, "---"), *checks]
    parts = [
        f"## Tacit gate: {headline(verdict).lower()}",
        inert_text(_printable(verdict.summary)),
        extent(verdict),
        _literal(subject(verdict)),
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "\n".join(f"- {_literal(note)}" for note in verdict.notes),
        *verdict.advice,
    ]
    return "\n\n".join(part for part in parts if part) + "\n"


def error_to_markdown(message: str) -> str:
    return f"## Tacit gate: no verdict\n\n{_literal(message)}\n"


def _junit(cases: list[tuple[str, Decision, str]], output: str, inconclusive: str = "error") -> str:
    """CI shows a skipped test as green, so an inconclusive check is an error unless it is let through."""
    tag_of = {Decision.PASS: "system-out", Decision.FAIL: "failure", Decision.INCONCLUSIVE: inconclusive}
    tags = [tag_of[decision] for _, decision, _ in cases]
    counts = {
        "name": _SUITE,
        "tests": str(len(cases)),
        "failures": str(tags.count("failure")),
        "errors": str(tags.count("error")),
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, skipped=str(tags.count("skipped")))
    for name, decision, message in cases:
        case = ElementTree.SubElement(
            suite, "testcase", classname="tacit.gate", name=_printable(name), time="0"
        )
        result = ElementTree.SubElement(case, tag_of[decision])
        result.text = _printable(message)
        if decision is not Decision.PASS:
            result.attrib.update(type=decision.value, message=result.text)
    ElementTree.SubElement(suite, "system-out").text = _printable(output)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _printable(text: str) -> str:
    return _NOT_XML.sub("\ufffd", text)


def _literal(text: str) -> str:
    return code_span(_printable(text))
