"""Promotions in both databases, and what happens when something else changes at the same moment."""

import pytest

from tacit.core.report import RunState
from tacit.orchestrator.planning.plans import plan_run
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.orchestrator.store.pictures import PictureStore
from tacit.orchestrator.store.runs import RunStore
from tacit.orchestrator.store.suites import SuiteStore
from tacit.orchestrator.store.tables import open_store
from tacit.runtime.errors import FailedPreconditionError
from tacit.v1 import run_pb2, suite_pb2


@pytest.mark.parametrize("dialect", ["sqlite", pytest.param("postgresql", marks=pytest.mark.external)])
def test_a_promotion_does_not_cross_with_pruning_or_with_an_edit(dialect, tmp_path, request, mounted):
    url = f"sqlite:///{tmp_path}/db" if dialect == "sqlite" else request.getfixturevalue("postgres_url")
    engine = open_store(url)
    request.addfinalizer(engine.dispose)
    datasets = DatasetStore(engine, PictureStore(str(tmp_path)), {"mounted": str(mounted)})
    runs, suites = RunStore(engine), SuiteStore(engine, datasets)
    run = run_pb2.Run(model="m", suite="s", dataset="mounted", settings={"shots": [0]})
    for name in "ab":
        runs.insert(name, run, plan_run(run, datasets), "", "")
    a, b = (runs.get(name).attempt for name in "ab")
    runs.end(a, RunState.SUCCEEDED)
    assert [found.attempt for found in runs.newest("m", "s", None, 5, RunState.SUCCEEDED)] == [a]
    assert runs.suites_and_models() == {("s", "m")}
    suites.save("s", suite_pb2.Suite(cron="0 0 * * *"))
    seen = suites.get("s")

    suites.promote(seen, "m", "runs/a", "", "")
    assert (runs.set_pruned(a, True), runs.set_pruned(b, True)) == (False, True)
    with pytest.raises(FailedPreconditionError, match="pruned"):
        suites.promote(seen, "m", "runs/b", "runs/a", "")
    assert suites.get("s").promoted == {"m": "runs/a"}

    suites.save("s", suite_pb2.Suite(cron="0 0 * * *", settings={"seed": 1}), seen)
    with pytest.raises(FailedPreconditionError, match="just been changed"):
        suites.promote(seen, "m", "runs/a", "", "")
    with pytest.raises(FailedPreconditionError, match="just been changed"):
        suites.save("s", suite_pb2.Suite(cron="0 1 * * *"), seen)
    ((_, promotion),) = suites.promotions("s", "m", None, 5)
    assert promotion.HasField("end_time")
    assert runs.set_pruned(a, True)
