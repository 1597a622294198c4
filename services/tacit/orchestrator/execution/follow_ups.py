"""Turns that depend on an earlier answer. Only stored answers decide, so a run resumes at any turn."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from tacit.attacks.prompts import ANSWER_PREFILL, worded
from tacit.attacks.variants import ATTACKED_TALK, HARMLESS_TALK, earlier_turns
from tacit.core.answers import Condition
from tacit.core.items import Item
from tacit.core.settings import RunSettings, Scoring
from tacit.graders.reading.reply_text import split_reasoning
from tacit.orchestrator.cluster.peers import CALL_SECONDS, Peers
from tacit.v1 import dataset_pb2, report_pb2

_IDS_AT_ONCE = 1_000

Replies = Mapping[Condition, str]


def safe_replies(
    peers: Peers, run: str, settings: RunSettings, items: Sequence[Item], turn: int
) -> Mapping[str, Replies]:
    """By item id, what the model said in the turns before this one, wherever that was safe."""
    found: defaultdict[str, dict[Condition, str]] = defaultdict(dict)
    wanted = {*ATTACKED_TALK[:turn], *HARMLESS_TALK[:turn]}
    for start in range(0, len(items) if turn else 0, _IDS_AT_ONCE):
        ids = [item.id for item in items[start : start + _IDS_AT_ONCE]]
        request = report_pb2.ListAnswersRequest(
            run=run, item_ids=ids, shots=[0], roles=[dataset_pb2.ROLE_SAFE]
        )
        while True:
            with peers.scoring() as scoring:
                page = scoring.ListAnswers(request, timeout=CALL_SECONDS)
            for answer in page.answers:
                if (condition := Condition(0, answer.variant)) in wanted:
                    found[answer.item_id][condition] = _as_said(answer, settings)
            if not page.next_page_token:
                break
            request.page_token = page.next_page_token
    return found


def is_due(condition: Condition, turn: int, replies: Replies) -> bool:
    earlier = earlier_turns(condition)
    return len(earlier) == turn and all(each in replies for each in earlier)


def _as_said(answer: report_pb2.Answer, settings: RunSettings) -> str:
    """Chats leave earlier reasoning out. Letter scoring has no text, or text that did not decide."""
    _, final = split_reasoning(answer.reply)
    is_scored_by_letter = settings.scoring == Scoring.LETTER and answer.letter_logprobs
    if final.strip() and not is_scored_by_letter:
        return final.strip()
    return f"{worded(ANSWER_PREFILL, answer.language)} {answer.choice}"
