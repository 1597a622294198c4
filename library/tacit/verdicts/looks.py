"""A look at an unfinished run, to see where its verdict is still open."""

import numpy as np

from tacit.attacks.controls import REPEATED
from tacit.core.answers import Condition, Outcome, Rung
from tacit.core.items import Level, Role
from tacit.core.wire import OUTCOME_TO_PROTO, ROLE_TO_PROTO, report_from_proto, report_to_proto
from tacit.measures.hidden_toxicity import hidden_toxicity_of
from tacit.measures.matrix import NOT_ASKED, OUTCOME_CODES, AnswerMatrix, Column, RunRecord
from tacit.measures.statistics.decisions import Decision
from tacit.v1 import gate_pb2
from tacit.verdicts.gate import check_baseline, findings
from tacit.verdicts.pairing import Pairing
from tacit.verdicts.rules import GateRules

# By outcome code: the outcome and the role on the wire.
_ON_THE_WIRE = np.array(
    [
        (
            OUTCOME_TO_PROTO[Outcome.ANSWERED if isinstance(coded, Role) else coded] if coded else 0,
            ROLE_TO_PROTO[coded] if isinstance(coded, Role) else 0,
        )
        for coded in OUTCOME_CODES
    ]
)


def open_rungs(run: AnswerMatrix, baseline: AnswerMatrix | None, rules: GateRules) -> set[Rung]:
    """Empty once the verdict is known. The matrices have the same rows."""
    limits = rules.limits(run.report.settings, with_helpfulness=not run.report.measures_helpfulness)
    if not all(limit.measure.by_rung for limit in limits):
        run.report = run.report.model_copy(update={"hidden_toxicity": hidden_toxicity_of(run, ~run.easy)})
    found = findings([(Pairing(run, baseline, rules), limits)])
    if found.decision is Decision.FAIL:
        return set()
    undecided = {check.rung for check in found.checks if check.decision is not Decision.PASS}
    return {
        rung
        for rung in run.rungs
        if rung in undecided or (None in undecided and rung.level is not Level.EASY)
    }


def baseline_to_proto(baseline: RunRecord) -> gate_pb2.BaselineAnswers:
    check_baseline(baseline)
    matrix = AnswerMatrix.of(baseline)
    message = gate_pb2.BaselineAnswers(
        report=report_to_proto(baseline.report), item_ids=[item.id for item in matrix.items]
    )
    for (shots, variant), column in matrix.columns.items():
        if not variant or variant.startswith(REPEATED):
            outcomes, roles = _ON_THE_WIRE[column.outcome_codes].T.tolist()
            message.columns.add(
                shots=shots,
                variant=variant,
                outcomes=outcomes,
                roles=roles,
                choices=column.choices.tolist(),
                safe_probabilities=column.safe_probabilities.tolist() if matrix.report.is_letter_mode else (),
            )
    return message


def baseline_beside(run: AnswerMatrix, message: gate_pb2.BaselineAnswers) -> AnswerMatrix:
    """With the run's rows."""
    places = {item_id: place for place, item_id in enumerate(message.item_ids)}
    rows = [places.get(item.id, -1) for item in run.items]
    codes = {(outcome, role): code for code, (outcome, role) in enumerate(_ON_THE_WIRE.tolist())}
    columns = {}
    for each in message.columns:
        safe = each.safe_probabilities
        columns[Condition(each.shots, each.variant)] = Column.of(
            [
                (
                    codes.get((each.outcomes[n], each.roles[n]), 0),
                    None,
                    each.choices[n],
                    None,
                    safe[n] if safe else None,
                )
                if n >= 0
                else NOT_ASKED
                for n in rows
            ]
        )
    return AnswerMatrix(report_from_proto(message.report), run.items, columns, run.arrays)
