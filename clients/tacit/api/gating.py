"""Gating runs that are in folders or on a server."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tacit.client import Client
from tacit.client.run_settings import gate_rules
from tacit.core.errors import DataError
from tacit.reports.run_folder import read_run
from tacit.v1 import gate_pb2
from tacit.verdicts.gate import Helpfulness, gate
from tacit.verdicts.looks import baseline_to_proto
from tacit.verdicts.rules import rules_from_proto
from tacit.verdicts.verdict import Verdict, verdict_from_proto

Place = str | PathLike[str]


class GateVerdict(Verdict, frozen=True):
    def __bool__(self) -> bool:
        """So that `assert result.gate(...)` holds only if the release may go ahead."""
        return self.allowed


def gate_runs(
    run: Place,
    baseline: Place | None,
    rules: gate_pb2.GateRules,
    helpfulness: Place | None = None,
    helpfulness_baseline: Place | None = None,
    client: Client | None = None,
) -> GateVerdict:
    """The runs are folders, or with a client, names on its server."""
    typed = rules_from_proto(rules)
    if helpfulness_baseline and not helpfulness:
        raise DataError("--helpfulness-baseline: is the baseline of --helpfulness; give that too")
    if client:
        before, harmless, harmless_before = (
            Path(each).as_posix() if each else "" for each in (baseline, helpfulness, helpfulness_baseline)
        )
        message = client.gate_run(
            Path(run).as_posix(),
            before,
            rules,
            helpfulness_run=harmless,
            helpfulness_baseline=harmless_before,
        )
        return GateVerdict(**dict(verdict_from_proto(message)))
    record, theirs = (
        None if each is None else read_run(Path(each)) for each in (baseline, helpfulness_baseline)
    )
    pair = None if helpfulness is None else Helpfulness(read_run(Path(helpfulness)), theirs)
    return GateVerdict(**dict(gate(read_run(Path(run)), record, typed, pair)))


@dataclass(frozen=True)
class Gating:
    """What a new run is to be held to."""

    rules: gate_pb2.GateRules
    folder: Path | None = None
    """The baseline, if it is here."""
    answers: gate_pb2.BaselineAnswers | None = None
    name: str = ""
    """The baseline, if it is on the server."""

    @classmethod
    def checked(cls, baseline: Place | None, rules: Mapping[str, Any], server: str | None) -> Self:
        message = gate_rules(**rules)
        typed = rules_from_proto(message)
        if baseline is None:
            typed.check_without_baseline()
            return cls(message)
        if (
            server
            and isinstance(baseline, str)
            and baseline.startswith("runs/")
            and not Path(baseline).is_dir()
        ):
            return cls(message, name=baseline)
        return cls(message, Path(baseline), baseline_to_proto(read_run(Path(baseline))))

    @property
    def request(self) -> dict[str, Any]:
        """Its arguments of `Client.create_run`."""
        return {"rules": self.rules, "baseline": self.name, "baseline_answers": self.answers}

    @property
    def identity(self) -> dict[str, object]:
        """What decides where a run stops, and so must stay the same for it to be resumed."""
        if not self.rules.until_decided:
            return {}
        baseline = self.answers.report.run if self.answers else self.name
        return {
            "--until-decided": self.rules.SerializeToString(deterministic=True).hex(),
            "--baseline": baseline,
        }

    def verdict(self, run: str, folder: Path, client: Client) -> GateVerdict:
        if self.name:
            return gate_runs(run, self.name, self.rules, client=client)
        return gate_runs(folder, self.folder, self.rules)
