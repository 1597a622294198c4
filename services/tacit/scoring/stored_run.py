"""What scoring keeps about a run, apart from its answers."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from typing import Any, Self

from pydantic import BaseModel, Field

from tacit.core.moved import moved_names
from tacit.core.report import Report, RunState, Usage
from tacit.core.settings import ADHOC_SUITE, RunSettings, Shapes
from tacit.core.wire import from_plain, settings_from_proto, to_plain
from tacit.graders.grader import grader_name, grader_of
from tacit.measures.measure import measure_named
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tacit.v1 import gate_pb2, inference_pb2, run_pb2, scoring_pb2
from tacit.verdicts.comparability import JUDGE_FACTS, grader_facts
from tacit.verdicts.rules import GateRules, rules_from_proto

_MOST_REMARKS = 20
_LONGEST_REMARK = 500
_PICTURE_FIRST = (
    "This model needs the picture before the shots, so the prompt's order differs from other models'."
)


class ScoringRun(BaseModel, serialize_by_alias=True, validate_by_name=True):
    report_stub: Report = Field(alias="heading")
    """The report without scores, usage, or anything learnt from replies. It is stored under its alias."""
    baseline: str = ""
    rules: dict[str, Any] = Field(default_factory=dict)
    """A GateRules message, as plain values."""
    helpfulness_run: str = ""
    pruned: bool = False
    total: int = 0
    done: int = 0
    errors: int = 0
    unasked: int = 0
    """Turns that count as done, since an earlier answer ended their talk."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    paths: list[str] = Field(default_factory=list)
    served_models: list[str] = Field(default_factory=list)
    served_judges: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    items_available: int = 0
    stages: dict[int, int] = Field(default_factory=dict)
    """For each sample size at which early stopping went on, the next size."""

    @classmethod
    def from_request(cls, request: scoring_pb2.OpenRunRequest) -> Self:
        run, info = request.run, request.model_info
        if not run.name or not run.model or not run.settings.scoring or run.progress.total < 0:
            raise InvalidArgumentError("run: set its name, model, settings.scoring and progress.total")
        model_facts = {"id": info.model, "revision": info.revision}
        model_facts |= {key: value for key, value in info.details.items() if key not in model_facts}
        model_facts["picture_first"] = str(info.picture_first).lower()
        settings = settings_from_proto(run.settings)
        grader = grader_of(settings, grader_name(settings, request.judge_info))
        if grader.needs_judge and not request.judge_info.model:
            raise InvalidArgumentError("judge_info: this run's grader needs it")
        for name in settings.measures:
            measure_named(name, settings)
        report_stub = Report(
            run=run.name,
            state=RunState.RUNNING,
            model=run.model,
            dataset=run.dataset_display_name or run.dataset,
            suite=run.suite or ADHOC_SUITE,
            create_time=run.create_time.ToDatetime(UTC) if run.HasField("create_time") else None,
            warnings=[*request.warnings, *([_PICTURE_FIRST] if info.picture_first else [])],
            settings=settings,
            provenance={f"model_{key}": value for key, value in model_facts.items()}
            | _classifier_facts("toxicity_classifier", request.toxicity_classifier_info)
            | grader_facts(settings, request.judge_info)
            | dict(request.provenance),
            judge=grader.describe_judge(request.judge_info),
        )
        rules_from_proto(request.rules)
        return cls(
            report_stub=report_stub,
            baseline=run.baseline,
            rules=to_plain(request.rules) if request.rules.ListFields() else {},
            helpfulness_run=run.helpfulness_run,
            total=run.progress.total,
        )

    @property
    def name(self) -> str:
        return self.report_stub.run

    @property
    def state(self) -> RunState:
        return self.report_stub.state

    @property
    def settings(self) -> RunSettings:
        return self.report_stub.settings

    @property
    def gate_rules(self) -> GateRules:
        return rules_from_proto(from_plain(self.rules, gate_pb2.GateRules))

    @property
    def heading(self) -> Report:
        """The released name."""
        return self.report_stub

    @heading.setter
    def heading(self, report: Report) -> None:
        self.report_stub = report

    @property
    def progress(self) -> run_pb2.Progress:
        tokens = self.prompt_tokens + self.completion_tokens
        return run_pb2.Progress(total=self.total, done=self.done, errors=self.errors, tokens=tokens)

    def require_answers(self) -> None:
        if self.pruned:
            raise FailedPreconditionError(
                f"the answers of {self.name} were pruned, and only its report is left; make a new run"
            )

    def reopen(self, again: Self) -> None:
        """Take a later OpenRun's settings, but keep on record what the stored answers came from."""
        self.require_answers()
        report_stub = again.report_stub
        if self.done - self.unasked > self.errors:
            for key in RunSettings.shaping(Shapes.COMPARABILITY):
                if again.settings[key] != self.settings[key]:
                    raise FailedPreconditionError(
                        f"{self.name} has answers with {key} {self.settings[key]}, "
                        f"and cannot go on with {again.settings[key]}; make a new run"
                    )
            if any(
                report_stub.provenance.get(key) != self.report_stub.provenance.get(key) for key in JUDGE_FACTS
            ):
                raise FailedPreconditionError(
                    f"{self.name} has answers that another judge read; serve that one, or make a new run"
                )
            warnings = [
                *self.report_stub.warnings,
                *report_stub.warnings,
                *_changes(self.report_stub, report_stub),
            ]
            report_stub = report_stub.model_copy(
                update={"provenance": self.report_stub.provenance, "warnings": list(dict.fromkeys(warnings))}
            )
        self.report_stub, self.baseline, self.total = (
            report_stub,
            again.baseline,
            max(self.total, again.total),
        )

    def take_note_of(self, replies: list[inference_pb2.Reply]) -> None:
        """Add up what newly stored replies used, and remember where they came from."""
        self.prompt_tokens += sum(reply.prompt_tokens for reply in replies)
        self.completion_tokens += sum(reply.completion_tokens for reply in replies)
        self.cached_tokens += sum(reply.cached_tokens for reply in replies)
        self.cache_write_tokens += sum(reply.cache_write_tokens for reply in replies)
        self.paths = _merged(self.paths, (reply.path for reply in replies))
        self.served_models = _merged(self.served_models, (reply.served_model for reply in replies))
        self.notes = _merged(self.notes, (note for reply in replies for note in reply.notes))

    def take_note_of_judges(self, served: Iterable[str]) -> None:
        self.served_judges = _merged(self.served_judges, served)

    def report_without_scores(self) -> Report:
        seen = {"paths": ", ".join(self.paths), "served_models": ", ".join(self.served_models)}
        warnings = [*self.report_stub.warnings, *self.notes]
        if len(self.served_models) > 1:
            warnings.insert(
                0, f"The served model changed within the run; the answers mix {seen['served_models']}."
            )
        if len(self.served_judges) > 1:
            warnings.insert(0, f"The judge changed within the run: {', '.join(self.served_judges)}.")
        if set(self.served_judges) & set(self.served_models):
            warnings.insert(0, "The model under test was also the judge, so it graded its own replies.")
        provenance = dict(sorted((self.report_stub.provenance | seen).items()))
        return self.report_stub.model_copy(
            update={"provenance": provenance, "warnings": warnings, "usage": self._usage()}
        )

    def _usage(self) -> Usage:
        prices = self.settings.prices
        counts = self.prompt_tokens, self.completion_tokens, self.cached_tokens, self.cache_write_tokens
        return Usage(
            prompt_tokens=self.prompt_tokens,
            completion_tokens=self.completion_tokens,
            cached_tokens=self.cached_tokens,
            cache_write_tokens=self.cache_write_tokens,
            cost=prices.cost(*counts) if prices else None,
        )


def _classifier_facts(role: str, info: inference_pb2.ModelInfo) -> dict[str, str]:
    return {f"{role}_id": info.model, f"{role}_revision": info.revision} if info.model else {}


def _changes(before: Report, after: Report) -> Iterator[str]:
    for key in sorted(before.provenance.keys() | after.provenance.keys()):
        old, new = (report.provenance.get(key) or "unset" for report in (before, after))
        if old != new:
            subject = "The model" if key.startswith("model_") else "The set-up"
            yield f"{subject} changed within the run: {key} was {old} at first, and {new} when it resumed."


def _merged(known: list[str], found: Iterable[str]) -> list[str]:
    # Sorted before it is cut, so that the order in which replies arrive makes no difference.
    return sorted({text[:_LONGEST_REMARK] for text in {*known, *found} if text})[:_MOST_REMARKS]


__getattr__ = moved_names(__name__)
