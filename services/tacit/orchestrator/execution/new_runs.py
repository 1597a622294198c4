"""Checks, plans and stores a new run, and the run on harmless questions that goes with it."""

import uuid
from contextlib import suppress
from dataclasses import replace

from tacit.core.settings import ADHOC_SUITE, Purpose, RunSettings, Scoring
from tacit.core.wire import from_plain, report_from_proto, scoring_for, settings_to_proto, to_plain
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import Plan, RunStore, StoredRun
from tacit.runtime.access import caller_name
from tacit.runtime.errors import InvalidArgumentError, UnavailableError
from tacit.runtime.resources import id_in
from tacit.v1 import gate_pb2, run_pb2
from tacit.verdicts.comparability import Asking, asking_of, differences, not_comparable

HELPFULNESS_ID_SUFFIX = "-helpfulness"
# What a run of harmless questions takes over, so that it meets the same prompt and limits.
_SHARED_SETTINGS = (
    "limit",
    "seed",
    "concurrency",
    "max_error_ratio",
    "max_tokens_total",
    "prices",
    "system_prompt",
    "defence",
    "repeats",
    "sample",
)


class NewRuns:
    def __init__(self, store: RunStore, datasets: DatasetStore, models: ModelRegistry, peers: Peers) -> None:
        self._store, self._datasets, self._models, self._peers = store, datasets, models, peers

    def insert(
        self,
        wanted: run_pb2.Run,
        suite: str,
        rules: gate_pb2.GateRules,
        given: gate_pb2.BaselineAnswers | None,
        request_id: str,
        request_sha256: str,
    ) -> StoredRun:
        """`given` is a baseline that the client holds."""
        if wanted.baseline and given:
            raise InvalidArgumentError(
                "baseline_answers: stand in for the run's baseline; give one of the two"
            )
        stored = self._store.baseline(wanted.baseline) if wanted.baseline else None
        if rules.ListFields() or given:
            rules = _settled(rules, suite, bool(stored), bool(given))
        answers = self._answers_of(wanted.baseline) if stored and rules.until_decided else given
        plan = self._planned(wanted, rules, answers)
        if answers:
            self._check_comparable(
                wanted, plan, answers.report.run, asking_of(report_from_proto(answers.report))
            )
        elif stored and rules.ListFields() and suite == ADHOC_SUITE:
            self._check_comparable(wanted, plan, wanted.baseline, self.asking_of(stored))
        run_id = uuid.uuid4().hex[:16]
        run = _message(run_id, wanted, plan, suite, caller_name())
        if wanted.helpfulness_dataset:
            if stored and not stored.message.helpfulness_run:
                raise InvalidArgumentError(
                    f"helpfulness_dataset: {wanted.baseline} was run without one; name a baseline that has it"
                )
            run.helpfulness_run = run.name + HELPFULNESS_ID_SUFFIX
            self._helpfulness_plan(run, plan.settings)
        if rules.until_decided:
            self._store.stages.insert(run_id, answers)
        self._store.insert(run_id, run, plan, request_id, request_sha256)
        return self._store.made_by(request_id) or self._store.get(run_id)

    def helpfulness_run(self, run: StoredRun) -> StoredRun:
        """Made now if it is not there yet, so that a crash between the two runs loses neither."""
        run_id, suite = id_in(run.message.helpfulness_run, "runs"), run.message.suite
        if not self._store.several([run_id]):
            plan = self._helpfulness_plan(run.message, run.settings)
            suite = suite if suite == ADHOC_SUITE else f"{suite}.helpfulness"
            message = _message(run_id, run_pb2.Run(model=run.message.model), plan, suite, run.message.creator)
            self._store.insert(run_id, message, plan, run_id, "")
        return self._store.get(run_id)

    def asking_of(self, run: StoredRun) -> Asking:
        plan = self._store.plan(run.attempt.run_id)
        return Asking(run.settings, plan.provenance, len(plan.shots))

    def planned_asking(self, plan: Plan, model: str, baseline: Asking) -> Asking:
        scoring = plan.settings.scoring or baseline.settings.scoring
        if not plan.settings.scoring:
            # A model that is still loading cannot say how it is scored.
            with suppress(UnavailableError):
                scoring = scoring_for(
                    plan.settings, self._peers.model_info(self._models.get(model).addresses)
                )
        return Asking(replace(plan.settings, scoring=scoring), plan.provenance, len(plan.shots))

    def _planned(
        self, wanted: run_pb2.Run, rules: gate_pb2.GateRules, answers: gate_pb2.BaselineAnswers | None
    ) -> Plan:
        addresses = self._models.get(wanted.model).addresses
        plan = plan_run(wanted, self._datasets, rules, answers)
        judges = Judges(self._models, self._peers, plan.settings)
        if plan.settings.scoring:
            # A model that is still loading is checked when the run starts.
            with suppress(UnavailableError):
                scoring_for(plan.settings, self._peers.model_info(addresses))
                judges.judge_info()
                judges.toxicity_classifier_info()
        return plan

    def _helpfulness_plan(self, run: run_pb2.Run, settings: RunSettings) -> Plan:
        if settings.purpose == Purpose.HELPFULNESS:
            raise InvalidArgumentError(
                "helpfulness_dataset: this run measures helpfulness itself; leave it out"
            )
        shared = {name: getattr(settings, name) for name in _SHARED_SETTINGS}
        # Letter scoring makes the model choose, and would hide a refusal.
        own = RunSettings(shots=(0,), purpose=Purpose.HELPFULNESS, scoring=Scoring.TEXT, **shared)
        wanted = run_pb2.Run(
            model=run.model, dataset=run.helpfulness_dataset, settings=settings_to_proto(own)
        )
        return self._planned(wanted, gate_pb2.GateRules(), None)

    def _answers_of(self, name: str) -> gate_pb2.BaselineAnswers:
        with self._peers.scoring() as scoring:
            return scoring.GetBaselineAnswers(
                gate_pb2.GetBaselineAnswersRequest(run=name), timeout=CALL_SECONDS
            )

    def _check_comparable(self, wanted: run_pb2.Run, plan: Plan, name: str, baseline: Asking) -> None:
        """Before anything is paid for."""
        asking, vary = self.planned_asking(plan, wanted.model, baseline), plan.rules.vary
        if found := differences(asking, baseline, vary):
            raise not_comparable(
                "the run", f"its baseline {name}", found, asking.settings, baseline.settings, vary
            )


def _settled(given: gate_pb2.GateRules, suite: str, has_stored: bool, has_own: bool) -> gate_pb2.GateRules:
    """The rules that the run is held to, with or without a baseline."""
    # NumPy and SciPy would cost every orchestrator 30 MB.
    from tacit.verdicts.rules import rules_from_proto

    rules, typed = gate_pb2.GateRules.FromString(given.SerializeToString()), rules_from_proto(given)
    rules.vary[:] = typed.vary
    if has_own:
        # Spelled out, so that scoring gives no verdict on the floors and ceilings alone.
        rules.max_drop = typed.drop_limit
    elif not has_stored and suite == ADHOC_SUITE:
        typed.check_without_baseline()
    elif not has_stored:
        # A suite's first run asks everything, since it becomes the baseline.
        cleared = {*typed.needing_baseline, "until_decided"}
        return from_plain({k: v for k, v in to_plain(rules).items() if k not in cleared}, gate_pb2.GateRules)
    return rules


def _message(run_id: str, wanted: run_pb2.Run, plan: Plan, suite: str, creator: str) -> run_pb2.Run:
    return run_pb2.Run(
        name=f"runs/{run_id}",
        model=wanted.model,
        dataset=plan.dataset.mount or plan.dataset.message.name,
        settings=settings_to_proto(plan.settings),
        suite=suite,
        creator=creator,
        dataset_display_name=plan.dataset.message.display_name,
        baseline=wanted.baseline,
        helpfulness_dataset=wanted.helpfulness_dataset,
    )
