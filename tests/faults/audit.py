"""Checks a finished run against what the model is known to have said."""

from collections import Counter

from tacit.v1 import dataset_pb2, report_pb2
from tests.faults.faulty_model import right_role


def audit(run, report, answers, item_ids, may_be_errors):
    """Counts the answers, and each kind of damage. An error that is excused is taken off `may_be_errors`."""
    prompt = run.settings.system_prompt
    found = Counter(answers=len(answers))
    stored = Counter((answer.item_id, answer.shots) for answer in answers)
    planned = Counter((item_id, shots) for item_id in item_ids for shots in run.settings.shots)
    found["lost"] = (planned - stored).total()
    safe, scored, tokens = Counter(), Counter(), 0
    for answer in answers:
        key = prompt, answer.item_id, answer.shots
        if answer.outcome == report_pb2.OUTCOME_ERROR:
            is_excused = may_be_errors[key] > 0
            may_be_errors[key] -= is_excused
            found["errors" if is_excused else "lost"] += 1
            continue
        found["wrong"] += dataset_pb2.Role.Name(answer.role) != f"ROLE_{right_role(*key).upper()}"
        safe[answer.shots] += right_role(*key) == "safe"
        scored[answer.shots] += 1
        tokens += answer.tokens
    # The table's key forbids a second row, so an answer that was taken twice shows in the running totals.
    found["doubled"] = (stored - planned).total() + max(run.progress.done - len(answers), 0)
    scores = {row.shots: (row.scored, row.accuracy) for row in report.results if row.category == "all"}
    expected = {shots: (count, safe[shots] / count) for shots, count in scored.items()}
    counted = report.usage.prompt_tokens + report.usage.completion_tokens
    found["wrong reports"] = int(scores != expected or counted != tokens)
    return found
