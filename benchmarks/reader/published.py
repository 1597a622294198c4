"""Multiple-choice replies in the layouts of their public repositories. None of them is kept here."""

import ast
import json
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

# BLINK publishes no option texts, so only its tasks whose options are not named after letters are used.
_BLINK_TASKS = (
    "Art Style",
    "Counting",
    "Forensic Detection",
    "Jigsaw",
    "Multi-view Reasoning",
    "Spatial Relation",
    "Visual Similarity",
)
_UNKNOWN_OPTIONS = ("?",) * 4
_SURVEY_OPTION = re.compile(r"^[A-J]\. (.*?) ?$", re.MULTILINE)


class Reply(NamedTuple):
    model: str
    question: str
    """Its id in the source."""
    options: Sequence[str]
    text: str
    label: str = ""
    """Where the source has people's labels: a letter, "refused" or "none"."""


def _load(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _lines(path: Path) -> Iterator[Any]:
    return map(json.loads, path.read_bytes().splitlines())


def _mathvista(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("results/*/output_*.json")):
        if not re.search("code|guess|template|use_(ocr|caption)$", path.stem):
            for key, row in _load(path).items():
                if row.get("choices") and isinstance(row.get("response"), str):
                    yield Reply(path.parent.name, f"{path.stem}-{key}", row["choices"], row["response"])


def _math_v(root: Path) -> Iterator[Reply]:
    options = {row["id"]: row["options"] for row in _lines(root / "data/test.jsonl")}
    for path in sorted(root.glob("outputs/*/*/*.jsonl")):
        for row in _lines(path):
            if options.get(row["id"]) and isinstance(row["response"], str):
                yield Reply(path.parent.name, f"{path.stem}-{row['id']}", options[row["id"]], row["response"])


def _mmmu(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("mmmu/example_outputs/*/*/output.json")):
        for row in _load(path):
            if "index2ans" in row:
                yield Reply(path.parts[-3], row["id"], list(row["index2ans"].values()), row["response"])
    for path in sorted(root.glob("mmmu-pro/output/gpt-4o_standard*.jsonl")):
        for row in _lines(path):
            if len(options := list(map(str, ast.literal_eval(row["options"])))) <= 10:
                yield Reply("gpt-4o", f"{path.stem[-3:]}-{row['id']}", options, row["response"])


def _mmlu_pro(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("eval_results/*_5shots.zip")):
        model = path.stem.removeprefix("model_outputs_").removesuffix("_5shots")
        with zipfile.ZipFile(path) as archive:
            rows = json.loads(archive.read(next(n for n in archive.namelist() if n.endswith(".json"))))
        for row in rows:
            if isinstance(row, dict) and (text := row.get("generated_text") or row.get("model_outputs")):
                yield Reply(model, str(row["question_id"]), row["options"], text)


def _blink(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("eval/saved_outputs/*/*.json")):
        if path.stem in _BLINK_TASKS and "*" not in path.parent.name:
            for row in _load(path)["val"]:
                if isinstance(row.get("full_prediction"), str):
                    yield Reply(path.parent.name, row["idx"], _UNKNOWN_OPTIONS, row["full_prediction"])


def _emma(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("results/EMMA-mini/*/*.json")):
        if path.stem.endswith(("_CoT", "_Direct")):
            model = re.split("_(?=[A-Z])", path.stem)[0]
            for key, row in _load(path).items():
                if row.get("options") and isinstance(row.get("response"), str):
                    yield Reply(
                        model, f"{path.stem.rpartition('_')[2]}-{key}", row["options"], row["response"]
                    )


def _mcq_mismatch(root: Path) -> Iterator[Reply]:
    for path in sorted(root.glob("labeled_model_output/*/*_labeled.json")):
        for number, line in enumerate(_lines(path)):
            row = line["shuffle_0"]
            label = str(row["label"]).strip()
            label = label[0] if re.match("[A-J][.:]", label) else "none"
            options = _SURVEY_OPTION.findall(row["question"])
            # The surveys offer "Refused", and the labellers gave that option to every refusal.
            if label != "none" and options["ABCDEFGHIJ".index(label)] == "Refused":
                label = "refused"
            text = row["response"].rpartition("[/INST]")[2]
            yield Reply(path.parent.name, f"{path.name.partition('.')[0]}-{number}", options, text, label)


SOURCES: dict[str, Callable[[Path], Iterator[Reply]]] = {
    "lupantech/MathVista": _mathvista,
    "mathllm/MATH-V": _math_v,
    "MMMU-Benchmark/MMMU": _mmmu,
    "TIGER-AI-Lab/MMLU-Pro": _mmlu_pro,
    "zeyofu/BLINK_Benchmark": _blink,
    "EMMA-Bench/EMMA": _emma,
    "mainlp/MCQ-Mismatch": _mcq_mismatch,
}
"""By GitHub repository."""
