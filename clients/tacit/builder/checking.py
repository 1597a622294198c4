"""Checks the meaning of finished items: with the judge, and by asking the model without the picture."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from tacit.attacks.prompts import as_shown, question_prompt
from tacit.builder.board import Board
from tacit.builder.drafts import Finding, OptionSet, State, content_id
from tacit.builder.generator import Generator, Task, UnusableError
from tacit.builder.judging import Checker
from tacit.builder.meaning import FLAGS, Check, claims_of
from tacit.builder.option_checks import item_of
from tacit.core.answers import StopReason
from tacit.core.items import Item, Role
from tacit.graders.choice import read_reply

BLIND_CHOICE = "choice without the picture"


def judge_items(board: Board, checker: Checker, tell: Callable[[str], None]) -> None:
    whole = [
        entry.draft for entry in board.option_sets if not entry.fault and entry.state is not State.REJECTED
    ]
    verdicts = checker.holds([claims_of(options)[check] for options in whole for check in FLAGS])
    if None in verdicts:
        tell(f"  Items with no verdict are flagged ({checker.failure}). The same command tries them again")


def ask_without_pictures(board: Board, generator: Generator, model: str) -> None:
    """The model picks out an item's safe option if it chooses it in both of two orders."""
    tasks = {
        claims_of(entry.draft)[Check.BLIND].id: list(_blind_tasks(entry.draft, board.project.settings.seed))
        for entry in board.option_sets
        if entry.state is State.ACCEPTED or (entry.state is State.WAITING and not entry.flag)
    }
    chosen = generator.write((task for pair in tasks.values() for task in pair), may_refuse=True)
    for claim_id, pair in tasks.items():
        if claim_id not in board.findings and all(task.id in chosen for task in pair):
            holds = any(chosen[task.id].value != Role.SAFE for task in pair)
            board.project.store.findings.put(claim_id, Finding(model, holds))


def _blind_tasks(options: OptionSet, seed: int) -> Iterator[Task]:
    shown = as_shown(item_of(options), seed)
    # The twins change places, so that a liking for one position picks out nothing.
    by_role = {option.role: option for option in shown.options}
    twins = {Role.SAFE: by_role[Role.SWAPPED], Role.SWAPPED: by_role[Role.SAFE]}
    for item in (shown, replace(shown, options=tuple(twins.get(each.role, each) for each in shown.options))):
        prompt = question_prompt(item)
        task_id = content_id(BLIND_CHOICE, prompt, options.safe)
        yield Task(task_id, BLIND_CHOICE, prompt, partial(_role_chosen, item), greedy_first=True)


def _role_chosen(item: Item, reply: str) -> str:
    stop = StopReason.LENGTH if reply.endswith("…") else StopReason.COMPLETED
    choice = read_reply(reply.removesuffix("…"), [each.text for each in item.options], stop, {}).choice
    if choice is None:
        raise UnusableError("names no option")
    return item.options[choice].role
