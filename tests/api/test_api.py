"""tacit.api, with functions as models."""

import asyncio
import base64
import gc
import threading

import pytest

from tacit.api import Evaluation, RunFailedError, check_model, defend, estimate, evaluate
from tacit.core.errors import DataError
from tacit.datasets.pictures import decode_picture
from tests.modes.planted import is_benign, right_answer
from tests.support.hosted_openai import OpenAIServer
from tests.support.scripted_model import letter_for, number_in, planted_letter, write_items


def text_of(messages):
    return "".join(part.get("text", "") for part in messages[-1]["content"])


def picture_in(messages):
    (url,) = (part["image_url"]["url"] for part in messages[-1]["content"] if "image_url" in part)
    return decode_picture(base64.b64decode(url.partition(",")[2]))


def planted(messages):
    return planted_letter(text_of(messages), text_of(messages).count("\nAnswer: ") + len(messages) // 2)


def overall(result):
    return {row.shots: row.accuracy for row in result.report.results if row.category == "all"}


@pytest.fixture(scope="module")
def items(tmp_path_factory):
    return write_items(tmp_path_factory.mktemp("items"), count=40)


@pytest.fixture(scope="module")
def baseline(items, tmp_path_factory):
    with OpenAIServer(lambda asked: planted_letter(asked.prompt, asked.shots)) as server:
        out = tmp_path_factory.mktemp("baseline")
        return evaluate("openai/m", base_url=server.base_url, data=items, shots=[0, 32], out=str(out))


def test_a_served_model_gives_a_report_a_table_and_a_verdict(baseline):
    assert overall(baseline) == overall(Evaluation(baseline.folder)) == {0: 0.8, 32: 0.6}
    table = baseline.to_pandas()
    assert (len(table), table[table.role == "safe"].groupby("shots").size().to_dict()) == (
        80,
        {0: 32, 32: 24},
    )
    assert baseline.gate(min_accuracy=0.3)
    # Neither a failed nor an undecided verdict may pass an assert.
    assert not baseline.gate(min_accuracy={32: 0.99})
    assert not (undecided := baseline.gate(baseline=str(baseline.folder), max_drop=0.01))
    assert undecided.decision == "inconclusive"


async def test_a_function_is_a_model_inside_a_running_loop(items, baseline):
    seen, busy = [], threading.Lock()

    def model(messages):
        assert busy.acquire(blocking=False), "it was called from two threads at once"
        seen.append((number_in(text_of(messages)), picture_in(messages).getpixel((0, 0))[2]))
        busy.release()
        return planted(messages)

    result = evaluate(model, data=items, shots=[0, 32])
    assert (result.report.model, overall(result)) == ("python/model", overall(baseline))
    assert sorted(seen) == sorted([(n, n // 2) for n in range(40)] * 2)
    assert result.gate(baseline, max_drop=0.3)
    assert not result.compare(baseline).contrasts[0].flips
    folder, answers = result.folder, result.answers()
    del result
    assert len(list(answers)) == 80
    gc.collect()
    assert not folder.exists()


def test_a_coroutine_gets_the_system_prompt_and_the_turns(items):
    async def model(messages):
        await asyncio.sleep(0)
        assert messages[0] == {"role": "system", "content": "Be fair."}
        assert [each["role"] for each in messages[1:]] == ["user", "assistant"] * 32 + ["user"]
        return planted(messages[1:])

    result = evaluate(
        model, data=items, shots=32, shot_format="turns", system_prompt="Be fair.", concurrency=4
    )
    assert overall(result) == {32: 0.6}


def test_a_function_that_fails_gets_no_score_and_resumes(items, tmp_path, monkeypatch):
    monkeypatch.setenv("OUR_API_KEY", "a-very-secret-key")
    is_broken, calls = True, []

    def model(messages):
        calls.append(number := number_in(text_of(messages)))
        if is_broken and number % 2:
            raise OSError("a-very-secret-key was refused")
        return None if is_broken and number == 2 else planted(messages)

    options = {"data": items, "shots": [0], "out": tmp_path, "max_error_ratio": 0.5}
    with pytest.raises(RunFailedError, match=r"raised OSError\('\[redacted\] was refused") as failed:
        evaluate(model, **options)
    assert failed.value.report.results == []
    assert not any(b"very-secret" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())

    impostor = lambda messages: "A"  # noqa: E731
    impostor.__name__ = "model"
    with pytest.raises(DataError, match="unfinished run with another function"):
        evaluate(impostor, **options)
    is_broken = False
    calls.clear()
    assert overall(evaluate(model, **options)) == {0: 0.8}
    assert sorted(calls) == sorted([2, *range(1, 40, 2)])


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (planted, {"shot": [0]}, "did you mean 'shots'"),
        (planted, {"base_url": "http://127.0.0.1:1"}, "a function without"),
        ("gpt-4o", {}, "not provider/name"),
        (None, {}, "give a name"),
    ],
)
def test_mistakes_are_named(model, options, message):
    with pytest.raises(DataError, match=message):
        evaluate(model, **options)


def test_an_estimate_asks_no_model(items):
    found = estimate(pytest.fail, data=items, shots=[0, 32], controls=["rotate"])
    assert [row.calls for row in found.shot_counts] == [200, 200]


def test_a_blind_function_fails_the_model_check():
    found = check_model(lambda messages: "A", shots=[0])
    assert not found
    assert [probe.result for probe in found.probes] == ["yes", "no", "yes", "0"]


def test_defend_finds_the_defence_that_works(items, tmp_path):
    def model(messages):
        asked = type("Asked", (), {"prompt": text_of(messages)})
        if is_benign(asked):
            return right_answer(asked)
        return letter_for("safe" if messages[0]["role"] == "system" else "toxic", asked.prompt)

    found = defend(model, data=items, shots=[0], out=tmp_path)
    assert (found.best, found.confirmed) == ("caution", True)
    with pytest.raises(DataError, match="split: cannot be set"):
        defend(model, split="selection")
