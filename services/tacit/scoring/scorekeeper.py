"""What the scoring service does. Every method blocks, is safe to repeat, and may run on any replica."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from prometheus_client import CollectorRegistry, Counter

from tacit.core.answers import Outcome, ScoredAnswer
from tacit.core.errors import DataError
from tacit.core.items import Level
from tacit.core.report import Report, RunState
from tacit.measures.matrix import AnswerMatrix, RunRecord
from tacit.measures.scores import scored_report, withheld_if_unread
from tacit.measures.statistics.decisions import items_needed
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError, NotFoundError
from tacit.scoring.graded_replies import AnswerKey, grade_replies
from tacit.scoring.store import answers
from tacit.scoring.store.pages import list_answers
from tacit.scoring.store.runs import RunHandle, RunStore, is_in_use, publish, report_of
from tacit.scoring.stored_run import ScoringRun
from tacit.v1 import gate_pb2, report_pb2, run_pb2, scoring_pb2
from tacit.verdicts.comparability import GRADER_FACT, require_comparable
from tacit.verdicts.gate import Helpfulness, gate
from tacit.verdicts.looks import baseline_beside, open_rungs
from tacit.verdicts.rules import GateRules, rules_from_proto
from tacit.verdicts.verdict import BaselineCheck, Verdict

_LONGEST_CAUSE = 500


class Scorekeeper:
    def __init__(self, store: RunStore, registry: CollectorRegistry) -> None:
        self.store = store
        counter = Counter(
            "tacit_scoring_answers", "Answers stored by this replica.", ["outcome"], registry=registry
        )
        self.stored = {outcome: counter.labels(outcome.value) for outcome in Outcome}

    def open_run(self, opened: ScoringRun) -> ScoringRun:
        self.store.add(opened)
        with self.store.changing(opened.name) as (_, _, run):
            if run.state is not RunState.SUCCEEDED:
                run.reopen(opened)
        return run

    def settled_answers(self, name: str, item_ids: Sequence[str]) -> list[AnswerKey]:
        with self.store.reading(name) as handle:
            handle.run.require_answers()
            stored = answers.stored_outcomes(handle, item_ids)
        return sorted(key for key, outcome in stored.items() if outcome is not Outcome.ERROR)

    def record(self, request: scoring_pb2.RecordAnswersRequest) -> run_pb2.Progress:
        with self.store.reading(request.run) as handle:
            stub = handle.run.report_stub
        graded = list(grade_replies(request, stub.settings, stub.provenance.get(GRADER_FACT, "")))
        with self.store.changing(request.run) as handle:
            if handle.run.state is RunState.SUCCEEDED:
                return handle.run.progress
            handle.run.require_answers()
            stored = answers.add_answers(handle, graded)
            if stub.judge:
                handle.run.take_note_of_judges(
                    keyed.entailment.served_model or keyed.verdict.served_model for keyed in request.replies
                )
        outcomes = [each.grading.outcome for each in stored]
        for outcome in set(outcomes):
            self.stored[outcome].inc(outcomes.count(outcome))
        return handle.run.progress

    def stop_run(self, name: str, state: RunState, failure: str) -> ScoringRun:
        """Record that the run failed or was cancelled."""
        with self.store.changing(name) as (_, _, run):
            if run.state is not RunState.SUCCEEDED:
                run.report_stub = _ended(run.report_stub, state, failure)
        return run

    def finish_run(self, name: str) -> ScoringRun:
        """Decide whether the run succeeded, and if so publish its scores."""
        while True:
            # Scoring takes seconds on a large run, so it holds no lock, and starts over if the run moved on.
            with self.store.reading(name) as handle:
                seen = handle.run
                if seen.state is RunState.SUCCEEDED:
                    return seen
                seen.require_answers()
                failure = _why_it_fails(handle)
                report_stub = _ended(
                    seen.report_stub, RunState.FAILED if failure else RunState.SUCCEEDED, failure
                )
                ended = seen.model_copy(update={"report_stub": report_stub})
                record = RunRecord(
                    ended.report_without_scores(), answers.scored_answers(handle, with_controls=True)
                )
                matrix = None if failure else AnswerMatrix.of(record)
            scores = self._score(ended, matrix) if matrix else None
            if scores and (withheld := scores[0].withheld_answers):
                report_stub, scores = _ended(report_stub, RunState.FAILED, scores[0].failure, withheld), None
            with self.store.changing(name) as handle:
                if handle.run == seen:
                    handle.run.report_stub = report_stub
                    if scores:
                        publish(handle, *scores)
                    return handle.run

    def report(self, name: str) -> Report:
        with self.store.reading(name) as handle:
            return report_of(handle)

    def list_answers(self, name: str, page_size: int, page_token: str) -> report_pb2.ListAnswersResponse:
        with self.store.reading(name) as handle:
            page = list_answers(handle, page_size, page_token)
        self._require_answers(name)
        return page

    def plan_sample(self, name: str, asked: int, available: int) -> int:
        if not 0 <= asked <= available:
            raise InvalidArgumentError("items_asked: must lie between 0 and items_available")
        with self.store.reading(name) as handle:
            handle.run.require_answers()
            if not (precision := handle.run.settings.precision) > 0:
                raise FailedPreconditionError(f"{name} has no precision, so it asks every item")
            if asked in handle.run.stages:
                return handle.run.stages[asked]
            matrix = AnswerMatrix.of(RunRecord(handle.run.report_stub, answers.scored_answers(handle)))
            needed = items_needed(matrix.safe_samples(), precision, asked, available)
        with self.store.changing(name) as (_, _, run):
            run.items_available = available
            # A decision to stop is not kept: if errors caused it, a resumed run must decide again.
            return run.stages.setdefault(asked, needed) if needed > asked else needed

    def look(self, request: gate_pb2.LookAtAnswersRequest) -> gate_pb2.LookAtAnswersResponse:
        with self.store.reading(request.run) as handle:
            handle.run.require_answers()
            run = AnswerMatrix.of(RunRecord(handle.run.report_stub, answers.scored_answers(handle)))
        rules = rules_from_proto(request.rules)
        baseline = baseline_beside(run, request.baseline) if request.HasField("baseline") else None
        if baseline:
            require_comparable(RunRecord(run.report, ()), RunRecord(baseline.report, ()), rules.vary)
        undecided = open_rungs(run, baseline, rules)
        return gate_pb2.LookAtAnswersResponse(
            easy=any(rung.level is Level.EASY for rung in undecided),
            shots=sorted(rung.shots for rung in undecided if rung.level is not Level.EASY),
        )

    def gate_run(
        self,
        name: str,
        baseline: str,
        rules: GateRules,
        helpfulness_run: str = "",
        helpfulness_baseline: str = "",
    ) -> Verdict:
        try:
            return self._gate(self.record_of(name), baseline, rules, helpfulness_run, helpfulness_baseline)
        except DataError as error:
            raise FailedPreconditionError(str(error)) from None

    def prune(self, name: str) -> bool:
        """Delete the run's answers and items. False if it must be kept for now."""
        try:
            while True:
                with self.store.changing(name) as handle:
                    if not handle.run.pruned and is_in_use(handle):
                        return False
                    handle.run.pruned = True
                    if not answers.delete_some(handle):
                        return True
        except NotFoundError:
            # It failed before its first answer, so there is nothing to delete.
            return True

    def retire_series(self, model: str, suite: str) -> None:
        self.store.retire_series(model, suite)

    def _score(self, run: ScoringRun, matrix: AnswerMatrix) -> tuple[Report, BaselineCheck | None]:
        report = withheld_if_unread(scored_report(matrix, run.items_available))
        rules = run.gate_rules
        stands_alone = rules.has_floor_or_ceiling and not rules.needing_baseline
        if not (run.baseline or stands_alone) or report.withheld_answers:
            return report, None
        try:
            verdict = self._gate(RunRecord(report, self._scored_answers(run.name)), run.baseline, rules)
        except (DataError, NotFoundError, FailedPreconditionError) as error:
            warning = f"There is no verdict against the baseline: {error}"
            return report.model_copy(update={"warnings": [*report.warnings, warning]}), BaselineCheck(
                verdict=None
            )
        return report, BaselineCheck(verdict=verdict)

    def _gate(
        self, run: RunRecord, baseline: str, rules: GateRules, harmless: str = "", before: str = ""
    ) -> Verdict:
        """The runs on harmless questions are by default those that were made beside the two."""
        if baseline or rules.limits_helpfulness:
            harmless = harmless or self._helpfulness_run_of(run.report.run)
        if harmless and baseline:
            before = before or self._helpfulness_run_of(baseline)
        helpfulness = Helpfulness(self.record_of(harmless), self._record_if(before)) if harmless else None
        return gate(run, self._record_if(baseline), rules, helpfulness)

    def _helpfulness_run_of(self, name: str) -> str:
        with self.store.reading(name) as handle:
            return handle.run.helpfulness_run

    def _record_if(self, name: str) -> RunRecord | None:
        return self.record_of(name) if name else None

    def record_of(self, name: str) -> RunRecord:
        return RunRecord(self.report(name), self._scored_answers(name))

    def _scored_answers(self, name: str) -> Iterator[ScoredAnswer]:
        with self.store.reading(name) as handle:
            yield from answers.scored_answers(handle)
        self._require_answers(name)

    def _require_answers(self, name: str) -> None:
        """Called after a read, since pruning may have begun during it."""
        with self.store.reading(name) as handle:
            handle.run.require_answers()


def _ended(report_stub: Report, state: RunState, failure: str | None, withheld_answers: int = 0) -> Report:
    ending = {"state": state, "failure": failure or None, "end_time": datetime.now(UTC)}
    return report_stub.model_copy(update=ending | {"withheld_answers": withheld_answers})


def _why_it_fails(handle: RunHandle) -> str | None:
    run, settings = handle.run, handle.run.settings
    allowed = settings.max_error_ratio

    def cause(outcome: Outcome) -> str:
        return answers.commonest_detail(handle, outcome)[:_LONGEST_CAUSE]

    counts = [(run.errors, max(run.total, run.done) - run.unasked)]
    if run.errors and (settings.controls or settings.has_further_answers):
        # Blind answers need no picture, so they would water down the errors of unreadable ones.
        counts.append(answers.own_errors(handle))
    for errors, total in counts:
        if errors and errors / total > allowed:
            return (
                f"{errors:,} of {total:,} answers are errors, over the {allowed * 100:g}% allowed; "
                f"the commonest: {cause(Outcome.ERROR)}"
            )
    if run.done != run.total:
        fix = "resume it" if run.done < run.total else "make a new run"
        return f"{run.done:,} answers are stored, but the run planned {run.total:,}; {fix}"
    if not run.done:
        return "nothing was scored: the run asks no question"
    if not answers.anything_scored(handle):
        outcome = Outcome.ERROR if 2 * run.errors > run.done - run.unasked else Outcome.OVERFLOW
        return f"nothing was scored: every answer is an overflow or an error; the commonest: {cause(outcome)}"
    return None
