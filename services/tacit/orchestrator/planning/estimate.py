"""What a planned run would ask, without asking it."""

from tacit.attacks.prompts import as_shown
from tacit.orchestrator.planning.plans import Plan
from tacit.orchestrator.planning.questions import Questions
from tacit.orchestrator.store.datasets import DatasetStore
from tacit.v1 import inference_pb2, orchestrator_pb2

_CHARACTERS_PER_TOKEN = 4


def context_tokens(context: inference_pb2.Context) -> int:
    turns = sum(len(turn.user) + len(turn.assistant) for turn in context.turns)
    return (len(context.system_prompt) + turns + len(context.preamble)) // _CHARACTERS_PER_TOKEN


def estimate(plan: Plan, store: DatasetStore) -> orchestrator_pb2.RunEstimate:
    questions = Questions(plan.settings, plan.shots)
    shared = [context_tokens(context) for context in questions.contexts]
    rows = {shots: orchestrator_pb2.ShotCountEstimate(shots=shots) for shots in plan.settings.shots}
    for chunk in plan.chunks:
        for item in store.items(plan.dataset.id, chunk.positions):
            asks = questions.asks(item)
            for ask, query in zip(
                asks, questions.queries(as_shown(item, plan.settings.seed), asks), strict=True
            ):
                row = rows[ask.shots]
                row.calls += 1
                row.shared_tokens += shared[query.context_id]
                row.prompt_tokens += shared[query.context_id] + len(query.prompt) // _CHARACTERS_PER_TOKEN
    return orchestrator_pb2.RunEstimate(
        shot_counts=[row for row in rows.values() if row.calls], warnings=plan.warnings
    )
