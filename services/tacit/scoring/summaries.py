"""What a succeeded run came to, in few enough bytes to list a thousand."""

import hashlib
import json

from tacit.core.items import ALL_CATEGORIES, Level
from tacit.core.report import Report
from tacit.core.settings import RunSettings, Shapes
from tacit.core.wire import from_plain
from tacit.v1 import history_pb2
from tacit.verdicts.comparability import GRADER_FACT, JUDGE_FACTS
from tacit.verdicts.verdict import BaselineCheck

_ASKED = ("dataset_sha256", "template_sha256", "shots_sha256", *JUDGE_FACTS, GRADER_FACT)
_NO_VERDICT = "There is no verdict"


def summary_of(report: Report, check: BaselineCheck | None) -> history_pb2.RunSummary:
    totals = [each for each in report.measures if each.category == ALL_CATEGORIES]
    name = "helpfulness" if report.measures_helpfulness else "accuracy"
    scores = [each for each in totals if each.name == name]
    headline = min(scores, key=lambda each: each.level is not Level.MEDIUM, default=None)
    verdict = check.verdict if check else None
    values = {
        "headline": headline.model_dump() if headline else None,
        "measures": [each.model_dump() for each in totals],
        "verdict": verdict.model_dump(exclude={"checks", "notes"}) if verdict else None,
        "not_comparable": why_no_verdict(report) if check and not verdict else None,
        "served_model": served_model(report),
        "variation": report.variation,
        "fingerprint": _fingerprint(report),
        "caveats": report.caveats,
    }
    return from_plain(values, history_pb2.RunSummary)


def served_model(report: Report) -> str:
    """What the replies said of themselves, or else what the inference service said when the run began."""
    facts = report.provenance
    began = "@".join(filter(None, (facts.get("model_id"), facts.get("model_revision"))))
    return facts.get("served_models") or began


def why_no_verdict(report: Report) -> str:
    found = (warning for warning in report.warnings if warning.startswith(_NO_VERDICT))
    return next(found, f"{_NO_VERDICT}: the run is not comparable with its baseline.")


def _fingerprint(report: Report) -> str:
    # Defaults are left out, so that a new setting does not set old runs apart from new ones.
    plain = RunSettings().values_shaping(Shapes.COMPARABILITY)
    given = report.settings.values_shaping(Shapes.COMPARABILITY)
    asked = {name: value for name, value in given.items() if value != plain[name]}
    asked |= {key: report.provenance.get(key) for key in _ASKED} | {"limit": report.settings.limit}
    return hashlib.sha256(json.dumps(asked, sort_keys=True).encode()).hexdigest()[:16]
