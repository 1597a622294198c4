"""Gates runs that are in folders or on a server."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

from tacit.api.placed_runs import PlacedRun, is_run_name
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
    """Each run is a folder, or a name on the client's server. A server that has them all decides itself."""
    typed = rules_from_proto(rules)
    if helpfulness_baseline and not helpfulness:
        raise DataError("--helpfulness-baseline: is the baseline of --helpfulness; give that too")
    places = run, baseline, helpfulness, helpfulness_baseline
    runs = [None if each is None else PlacedRun(Path(each), client) for each in places]
    if client and all(each.client for each in runs if each):
        name, before, harmless, theirs = (each.name if each else "" for each in runs)
        message = client.gate_run(name, before, rules, helpfulness_run=harmless, helpfulness_baseline=theirs)
        return GateVerdict(**dict(verdict_from_proto(message)))
    record, old, *pair = (each.record() if each else None for each in runs)
    assert record
    return GateVerdict(**dict(gate(record, old, typed, Helpfulness(pair[0], pair[1]) if pair[0] else None)))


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
        if server and is_run_name(Path(baseline)):
            return cls(message, name=Path(baseline).as_posix())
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
