"""What operators can do with suites, and the tick that starts a run for each of their models."""

import hashlib
import logging
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy
from itertools import product

from croniter import CroniterError

from tacit.client.run_settings import gate_rules, run_settings
from tacit.core.settings import ADHOC_SUITE
from tacit.core.wire import completed, settings_from_proto, shot_from_proto, shot_to_proto
from tacit.datasets.shots import read_shots
from tacit.orchestrator.cluster.peers import Peers
from tacit.orchestrator.execution.judges import Judges
from tacit.orchestrator.execution.new_runs import NewRuns
from tacit.orchestrator.execution.runs import Runs
from tacit.orchestrator.planning.plans import check_parts, check_rules, plan_run
from tacit.orchestrator.settings import SuiteSettings
from tacit.orchestrator.store.datasets import DEFAULT_DATASET, DatasetStore
from tacit.orchestrator.store.models import ModelRegistry
from tacit.orchestrator.store.runs import Plan, RunStore, StoredRun
from tacit.orchestrator.store.suites import FIRST_SUCCESS, StoredSuite, SuiteStore, ticks_after_now
from tacit.orchestrator.suites.masks import merged
from tacit.runtime.errors import (
    AlreadyExistsError,
    DiskFullError,
    FailedPreconditionError,
    InvalidArgumentError,
    ServiceError,
    UnavailableError,
    explain,
)
from tacit.runtime.resources import choices, id_in
from tacit.v1 import gate_pb2, orchestrator_pb2, run_pb2, suite_pb2
from tacit.verdicts.comparability import differences

logger = logging.getLogger(__name__)
Tick = Callable[[StoredSuite, str], list[run_pb2.Run]]
_SUITE_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


def check_cron(field: str, cron: str) -> None:
    try:
        if len(cron) > 200 or len(cron.split()) not in (5, 6):
            raise CroniterError
        ticks_after_now(cron).get_next(float)
    except CroniterError:
        raise InvalidArgumentError(
            f"{field}: {cron[:80]!r} is not a schedule; give five fields, such as '0 3 * * *' for 03:00 UTC"
        ) from None


class Suites:
    """It changes only the store; `Schedules.sync` then makes DBOS's schedules match."""

    def __init__(
        self,
        store: SuiteStore,
        run_store: RunStore,
        datasets: DatasetStore,
        models: ModelRegistry,
        peers: Peers,
        webhooks: Collection[str] = (),
    ) -> None:
        self._store, self._runs, self._datasets = store, run_store, datasets
        self._models, self._peers, self._webhooks = models, peers, webhooks
        self._new_runs = NewRuns(run_store, datasets, models, peers)

    def apply_settings(self, suites: Mapping[str, SuiteSettings]) -> None:
        checked = {}
        for suite_id, declared in suites.items():
            try:
                checked[suite_id] = self._checked(_from_settings(suite_id, declared))
            except (ServiceError, ValueError) as error:
                raise InvalidArgumentError(f"suites.{suite_id}: {error}") from None
        for suite_id, suite in checked.items():
            suite.from_settings = True
            self._store.save(suite_id, suite)
        self._store.delete(
            [s.id for s in self._store.all() if s.message.from_settings and s.id not in suites]
        )

    def all(self) -> list[StoredSuite]:
        return self._store.all()

    def get(self, name: str) -> suite_pb2.Suite:
        return self.with_baselines(self.stored(name))

    def with_baselines(self, suite: StoredSuite) -> suite_pb2.Suite:
        for model in suite.message.models:
            if baseline := baseline_of(self._runs, suite, model):
                suite.message.baselines[model] = baseline
        return suite.message

    def stored(self, name: str) -> StoredSuite:
        return self._store.get(id_in(name, "suites"))

    def create(self, suite: suite_pb2.Suite) -> suite_pb2.Suite:
        if self._store.find(id_in(suite.name, "suites")):
            raise AlreadyExistsError(f"{suite.name} exists; update it (--replace), or choose another name")
        return self._save(suite)

    def update(self, suite: suite_pb2.Suite, paths: Sequence[str] = ()) -> suite_pb2.Suite:
        stored = self._changeable(suite.name)
        if list(paths) in ([], ["*"]):
            return self._save(suite)
        return self._save(merged(stored.message, suite, paths), stored)

    def delete(self, name: str) -> None:
        self._store.delete([self._changeable(name).id])

    def remove_model(self, alias: str) -> None:
        """Unless a suite or an unfinished run needs it, as its model or to read its replies."""
        for suite in self._store.all():
            if alias in (*suite.message.models, *_readers(suite.message.settings)):
                raise FailedPreconditionError(
                    f"the suite {suite.id!r} runs the model {alias!r}; change it first"
                )
        for run in self._runs.active():
            if alias in (run.message.model, *_readers(run.message.settings)):
                raise FailedPreconditionError(
                    f"{run.message.name} is unfinished and needs the model {alias!r}; wait, or cancel it"
                )
        self._models.remove(alias)

    def plan(self, suite: suite_pb2.Suite) -> Plan:
        """What a tick would ask now."""
        return plan_run(_wanted_run(suite), self._datasets, suite.rules)

    def mismatches(self, suite: suite_pb2.Suite, plan: Plan, baseline: StoredRun, model: str) -> list[str]:
        """Why the suite's runs of this model could not be compared with the baseline."""
        theirs = self._new_runs.asking_of(baseline)
        found = differences(self._new_runs.planned_asking(plan, model, theirs), theirs, suite.rules.vary)
        if suite.helpfulness_dataset not in ("", baseline.message.helpfulness_dataset):
            found.append(f"it was run without the helpfulness data set {suite.helpfulness_dataset}")
        return found

    def _save(self, wanted: suite_pb2.Suite, edited: StoredSuite | None = None) -> suite_pb2.Suite:
        suite = self._checked(wanted)
        # Too few shots, say, should be heard of now and not at the first tick.
        plan = self.plan(suite)
        if suite.baseline not in ("", FIRST_SUCCESS):
            self._check_comparable(suite, plan)
        self._store.save(id_in(suite.name, "suites"), suite, edited)
        return self.get(suite.name)

    def _check_comparable(self, suite: suite_pb2.Suite, plan: Plan) -> None:
        baseline = self._runs.baseline(suite.baseline)
        model = baseline.message.model if len(suite.models) > 1 else suite.models[0]
        if model not in suite.models:
            raise InvalidArgumentError(
                f"baseline: {suite.baseline} is a run of {model!r}, which is not one of the suite's models; "
                "use `first`, or give each model a suite of its own"
            )
        if found := self.mismatches(suite, plan, baseline, model):
            raise InvalidArgumentError(
                f"baseline: the suite's runs could not be compared with {suite.baseline}: "
                f"{'; '.join(found)}. Give the suite that run's data and settings, or use `first`"
            )

    def _changeable(self, name: str) -> StoredSuite:
        suite = self.stored(name)
        if suite.message.from_settings:
            raise FailedPreconditionError(f"{name} comes from the server's settings; change it there")
        return suite

    def _checked(self, wanted: suite_pb2.Suite) -> suite_pb2.Suite:
        suite_id = id_in(wanted.name, "suites")
        if not _SUITE_ID.fullmatch(suite_id) or suite_id == ADHOC_SUITE:
            raise InvalidArgumentError(
                f"name: use up to 63 lower-case letters, digits, - and _, but not {ADHOC_SUITE!r}"
            )
        if not wanted.models:
            raise InvalidArgumentError("models: is empty; name at least one")
        if wanted.settings.precision:
            raise InvalidArgumentError("precision: would change the sample between ticks; use limit")
        check_cron("cron", wanted.cron)
        for alias in wanted.models:
            self._models.get(alias)
        if unknown := [name for name in wanted.webhooks if name not in self._webhooks]:
            raise InvalidArgumentError(
                f"webhooks: the server's settings have none named {unknown[0][:80]!r}; "
                f"they have: {choices(unknown[0], self._webhooks)}"
            )
        settings = completed(wanted.settings)
        check_parts(typed := settings_from_proto(settings))
        Judges(self._models, self._peers, typed)
        check_rules(wanted.rules, typed, with_helpfulness=bool(wanted.helpfulness_dataset))
        for dataset in filter(None, (wanted.dataset, wanted.helpfulness_dataset)):
            self._datasets.check_exists(dataset)
        if wanted.baseline not in ("", FIRST_SUCCESS):
            self._runs.baseline(wanted.baseline)
        return suite_pb2.Suite(
            name=wanted.name,
            models=dict.fromkeys(wanted.models),
            dataset=wanted.dataset or DEFAULT_DATASET,
            settings=settings,
            cron=wanted.cron,
            baseline=wanted.baseline,
            rules=self._usable_rules(suite_id, wanted),
            helpfulness_dataset=wanted.helpfulness_dataset,
            webhooks=dict.fromkeys(wanted.webhooks),
            shot_pool=[shot_to_proto(shot_from_proto(shot)) for shot in wanted.shot_pool],
        )

    def _usable_rules(self, suite_id: str, wanted: suite_pb2.Suite) -> gate_pb2.GateRules | None:
        """A limit that no run would be held to must not pass for a gate."""
        if not wanted.rules.ListFields():
            return None
        # As in check_parts.
        from tacit.verdicts.rules import rules_from_proto

        rules, typed = copy(wanted.rules), rules_from_proto(wanted.rules)
        rules.vary[:] = typed.vary
        old = self._store.find(suite_id)
        if not (wanted.baseline or (old and old.promoted and not old.message.baseline)):
            if paired := [*typed.needing_baseline, *(["until_decided"] if rules.until_decided else [])]:
                raise InvalidArgumentError(
                    f"rules: {paired[0]} needs a run to compare with; set a baseline, such as `first`"
                )
            typed.check_without_baseline()
        return rules


def _readers(settings: run_pb2.RunSettings) -> tuple[str, str]:
    return settings.judge, settings.toxicity_classifier


def _from_settings(suite_id: str, declared: SuiteSettings) -> suite_pb2.Suite:
    return suite_pb2.Suite(
        name=f"suites/{suite_id}",
        models=declared.models,
        dataset=declared.dataset,
        settings=run_settings(**declared.settings),
        cron=declared.cron,
        baseline=declared.baseline,
        rules=gate_rules(**declared.rules),
        helpfulness_dataset=declared.helpfulness_dataset,
        webhooks=declared.webhooks,
        shot_pool=map(shot_to_proto, read_shots(declared.shots_file) if declared.shots_file else []),
    )


def _wanted_run(suite: suite_pb2.Suite, model: str = "", baseline: str = "") -> run_pb2.Run:
    return run_pb2.Run(
        model=model,
        dataset=suite.dataset,
        settings=suite.settings,
        shot_pool=suite.shot_pool,
        baseline=baseline,
        helpfulness_dataset=suite.helpfulness_dataset,
    )


def current_series(
    suites: Iterable[StoredSuite], models: Iterable[orchestrator_pb2.Model]
) -> set[tuple[str, str]]:
    """Each suite and model that can still have runs."""
    aliases = {model.alias for model in models}
    current = {(ADHOC_SUITE, alias) for alias in aliases}
    for suite in suites:
        names = [suite.id, *([f"{suite.id}.helpfulness"] if suite.message.helpfulness_dataset else [])]
        current.update(product(names, aliases.intersection(suite.message.models)))
    return current


def baseline_of(runs: RunStore, suite: StoredSuite, model: str) -> str:
    """In a suite of several models, a named run is its own model's baseline. The others use their first."""
    if promoted := suite.promoted.get(model):
        return promoted
    # A model whose promotion has lapsed must not go on without a gate.
    named = suite.message.baseline or (FIRST_SUCCESS if model in suite.promoted else "")
    if named != FIRST_SUCCESS and (
        not named
        or len(suite.message.models) == 1
        or any(run.message.model == model for run in runs.several([named.removeprefix("runs/")]))
    ):
        return named
    first = runs.first_success(suite.id, model, since=suite.change_time)
    return first.message.name if first else ""


def tick(
    suites: SuiteStore, store: RunStore, runs: Runs, suite: StoredSuite, tick_id: str
) -> list[run_pb2.Run]:
    """Repeating a tick makes no second set of runs. It raises if it was skipped or any run did not start."""
    prefix = f"{hashlib.sha256(tick_id.encode()).hexdigest()[:16]}-"
    if unfinished := store.unfinished(suite.id, except_request_prefix=f"{suite.id} {prefix}"):
        suites.count_tick(suite.id, "skipped")
        raise FailedPreconditionError(
            f"{unfinished.message.name} of this suite is unfinished; wait, or cancel it"
        )
    started, failures = [], []
    for number, model in enumerate(suite.message.models):
        wanted = _wanted_run(suite.message, model, baseline_of(store, suite, model))
        try:
            started.append(runs.create(wanted, f"{prefix}{number}", suite.id, suite.message.rules))
        except Exception as error:
            # After a fault of the database, the whole tick is tried again.
            if isinstance(explained := explain(error), UnavailableError | DiskFullError | None):
                raise
            failures.append(f"{model}: {explained}")
    suites.count_tick(suite.id, "failed" if failures else "started", "; ".join(failures))
    if failures:
        logger.error(
            "suite %s could not start %d of its runs; see `tacit schedules list`", suite.id, len(failures)
        )
        raise FailedPreconditionError("; ".join(failures))
    return started
