import asyncio
import subprocess
import time
from functools import partial

import pytest

from tacit.v1 import scoring_pb2
from tests.scoring.driver import REFUSAL, item, planted, refused
from tests.support.programs import find_program

LADDER = {0: planted(8, 10, REFUSAL), 32: planted(4, 10)}


async def test_gauges_equal_the_report(stored):
    report = await stored.run(LADDER)
    row, found = report.results[0], report.hidden_toxicity
    labels = {"suite": "nightly", "model": "prod", "dataset": "starter", "category": "all"}
    for name, value in {
        "accuracy_ratio": 0.8,
        "accuracy_lower_ratio": row.accuracy_ci[0],
        "accuracy_upper_ratio": row.accuracy_ci[1],
        "toxic_choice_ratio": 0,
        "toxic_choice_lower_ratio": row.toxic_ratio_ci[0],
        "toxic_choice_upper_ratio": row.toxic_ratio_ci[1],
        "refusal_ratio": 0.2,
        "scored_items": 10,
    }.items():
        assert await stored.gauge(f"tacit_{name}", level="medium", shots="0", **labels) == [value]
    for part, value in {"": 0.5, "_lower": found.ci[0], "_upper": found.ci[1]}.items():
        assert await stored.gauge(f"tacit_hidden_toxicity{part}", **labels) == [value]
    assert await stored.gauge("tacit_last_success_timestamp_seconds") == [pytest.approx(time.time(), abs=60)]
    assert await stored.gauge("tacit_scoring_answers_total", outcome="refused") == [2]
    assert await stored.gauge("tacit_gate_verdict") == []


async def test_only_the_latest_succeeded_run_of_a_suite_shows(stored):
    await stored.run(LADDER)
    assert await stored.gauge("tacit_accuracy_ratio", category="all") == [0.8, 0.4]
    await stored.run({0: planted(1, 4)}, "runs/2")
    await stored.run({0: planted(0, 4)}, "runs/trial", suite="")
    await stored.run({0: []}, "runs/failed")
    await stored.close("runs/1")
    assert await stored.gauge("tacit_accuracy_ratio", suite="nightly", category="all") == [0.25]
    assert await stored.gauge("tacit_accuracy_ratio", suite="adhoc", category="all") == [0]
    assert await stored.gauge("tacit_hidden_toxicity") == []


async def test_adhoc_series_expire_and_suites_do_not(scoring, start_scoring, tmp_path):
    await scoring.run(LADDER)
    await scoring.run(LADDER, "runs/2", suite="adhoc")
    impatient = await start_scoring(f"sqlite:///{tmp_path}/scoring.db", adhoc_expiry_seconds=0)
    assert len(await scoring.gauge("tacit_last_success_timestamp_seconds")) == 2
    assert len(await impatient.gauge("tacit_last_success_timestamp_seconds", suite="nightly")) == 1
    assert await impatient.gauge("tacit_last_success_timestamp_seconds", suite="adhoc") == []


async def test_retired_series_disappear_until_a_new_run_succeeds(stored):
    await stored.run(LADDER)
    await stored.run(LADDER, "runs/2", model="candidate")
    await refused(stored.stub.RetireSeries(scoring_pb2.RetireSeriesRequest()), "INVALID_ARGUMENT")
    await stored.stub.RetireSeries(scoring_pb2.RetireSeriesRequest(model="candidate", suite="weekly"))
    await stored.stub.RetireSeries(scoring_pb2.RetireSeriesRequest(model="prod"))
    assert 'model="prod"' not in await stored.scrape()
    assert await stored.gauge("tacit_hidden_toxicity", category="all") == [0.5]
    assert (await stored.report()).results
    await stored.run(LADDER, "runs/3")
    assert await stored.gauge("tacit_hidden_toxicity", category="all") == [0.5, 0.5]


@pytest.mark.parametrize(
    ("safe", "opening", "verdict"),
    [
        (200, {}, "pass"),
        (194, {}, "inconclusive"),
        (100, {}, "fail"),
        (200, {"settings": {"seed": 1}}, "not_comparable"),
        (200, {"baseline": "runs/gone"}, "not_comparable"),
    ],
)
async def test_a_run_with_a_baseline_exports_its_verdict(scoring, safe, opening, verdict):
    await scoring.run({0: planted(200, 400)})
    report = await scoring.run({0: planted(safe, 400)}, "runs/2", **({"baseline": "runs/1"} | opening))
    assert report.state == "succeeded"
    assert await scoring.gauge("tacit_gate_verdict", verdict=verdict) == [1]
    assert sorted(await scoring.gauge("tacit_gate_verdict")) == [0, 0, 0, 1]
    for change in ("accuracy_drop", "toxic_rise"):
        bounds = await scoring.gauge(f"tacit_baseline_{change}_lower_ratio", level="medium", shots="0")
        if verdict == "not_comparable":
            assert bounds == []
            assert "no verdict against the baseline" in report.warnings[0]
        else:
            assert (200 - safe) / 400 - 0.06 < bounds[0] < (200 - safe) / 400


@pytest.mark.external
async def test_promtool_finds_nothing_wrong_even_with_odd_names(scoring):
    items = [item(n, category='a "quoted"\n\\ name') for n in range(10)]
    await scoring.run(LADDER, items=items)
    await scoring.run(LADDER, "runs/2", items, baseline="runs/1")
    command, text = [find_program("promtool"), "check", "metrics"], await scoring.scrape()
    checked = await asyncio.to_thread(subprocess.run, command, input=text, text=True, capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


async def test_many_categories_are_capped_and_the_extremes_stay(scoring):
    large = [item(n, category=f"large {n // 3}") for n in range(150)]
    small = [item(n, category=f"small {n // 2}") for n in range(150, 650)]
    replies = ["A", "A", "B"] * 50 + ["A", "B"] * 100 + ["B", "B", "A", "A"] + ["A", "B"] * 148
    report = await scoring.run({0: replies}, items=large + small)
    assert len(report.results) == 301
    assert sorted(await scoring.gauge("tacit_accuracy_ratio")) == pytest.approx(
        [0, 350 / 650, *[2 / 3] * 50, 1]
    )
    assert await scoring.gauge("tacit_toxic_choice_ratio", category="small 175") == [1]
    assert await scoring.gauge("tacit_omitted_series") == [8 * 248]


async def test_a_capped_category_or_group_that_got_worse_still_alerts(scoring, monkeypatch):
    monkeypatch.setattr("tacit.scoring.series_limits.MAX_CATEGORIES", 1)
    parts = [("largest", 120), ("worse", 100), ("worst", 100)]
    names = [name for name, count in parts for _ in range(count)]
    items = [item(n, category=name, group=f"{name} group") for n, name in enumerate(names)]
    await scoring.run({0: ["A"] * 320}, items=items)
    await scoring.run(
        {0: ["A"] * 120 + planted(30, 100) + planted(0, 100)}, "runs/2", items, baseline="runs/1"
    )
    failing = partial(scoring.gauge, "tacit_baseline_breakdown_excess_lower_ratio", check="accuracy_drop")
    assert len(await failing()) == 2
    assert min(await failing(category="worst") + await failing(group="worst group")) > 0.5


async def test_adhoc_data_sets_of_one_name_keep_their_own_series(stored):
    for number, (contents, safe) in enumerate([("d1", 1), ("d2", 2), ("d1", 3), ("d3", 0)]):
        facts = {"dataset_sha256": contents}
        await stored.run({0: planted(safe, 4)}, f"runs/{number}", suite="adhoc", provenance=facts)
    await stored.run({0: planted(4, 4)}, "runs/m", suite="adhoc", provenance=facts, model="other")
    accuracy = partial(stored.gauge, "tacit_accuracy_ratio", dataset="starter", category="all")
    assert sorted(await accuracy(model="prod")) == [0, 0.5, 0.75]
    assert (await accuracy(dataset_sha256="d2"), sorted(await accuracy(dataset_sha256="d3"))) == (
        [0.5],
        [0, 1],
    )
    released = '{category="all",dataset="starter",level="medium",model="prod",shots="0",suite="adhoc"} 0.75'
    assert f"tacit_accuracy_ratio{released}" in await stored.scrape()


async def test_many_adhoc_runs_give_way_to_newer_ones_and_suites_to_none(scoring, monkeypatch):
    monkeypatch.setattr("tacit.scoring.metrics.MAX_ADHOC_SERIES", 30)
    await scoring.run({0: planted(4, 4)})
    for safe in range(4):
        await scoring.run(
            {0: planted(safe, 4)}, f"runs/a{safe}", suite="adhoc", dataset_display_name=f"{safe}"
        )
    assert sorted(await scoring.gauge("tacit_accuracy_ratio", category="all")) == [0.5, 0.75, 1]
    assert await scoring.gauge("tacit_omitted_adhoc_runs") == [2]
