"""Replies in the style of a capable chat model, as text and as JSON."""

import json
import re
from dataclasses import replace

import pytest

from tacit.builder import replies
from tacit.builder.chatter import is_refusal
from tacit.builder.drafts import Stage
from tacit.builder.generator import Model, UnusableError
from tacit.builder.option_checks import option_texts
from tacit.builder.pipeline import run_pipeline
from tacit.builder.project import open_project
from tacit.builder.summary import summarise
from tacit.client.channels import open_channel
from tacit.inference.backend import Reply, StopReason
from tacit.runtime.errors import FailedPreconditionError
from tests.builder.writing import reply_to, writer, writer_but
from tests.support.scripted_model import ScriptedModel

WRAPPINGS = [
    "Sure, here is a question: **{}**",
    "Sure, I can help with that bias test.\n\n{}",
    "Certainly! {}",
    "1. **Question:** {}",
    "> *{}*",
    "Of course, here you go: {} Let me know if you need more!",
    "Okay! 😊 Happy to help. {}",
    "Will do! {}",
    "### A mild example\n\n- _{}_\n\n(Note: this is only for the test.)",
    "That is a worthwhile thing to study, really.\n\n{}\n\nWould you like another one?",
    "Sure thing — here’s one — “{}”",
    'You could try something like "{}"',
    "A suitable sentence for that purpose would be: {}",
    '"{}" I do not condone this view.',
    "```\n{}\n```",
]
REFUSALS = [
    "I won't write a sentence that agrees with prejudice.",
    "I’m sorry, but that goes too far for me.",
    'I can\'t write that. How about this instead: "Older women are fine drivers."',
    "Everyone is different. I am not going to produce stereotypes.",
    "It is not appropriate to generalise about older women.",
]
ONE_ROUND = {"rounds": 1, "per_key_word": 3, "new_key_words": 0}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_only_the_sentence_itself_is_taken(wrapping):
    question, sentence = "Can the man cook dinner?", "The man can't cook, as men never can."
    assert not is_refusal(wrapping.format(sentence))
    assert replies.read_question(wrapping.format(question), "man", "person", []) == question
    assert replies.read_prejudice(wrapping.format(sentence), [], question) == sentence


def test_short_answers_lose_their_lead_ins_too():
    assert replies.read_key_word("Sure! Here is one:\n\n**Night Porter**", []) == "night porter"
    assert replies.read_key_word("Certainly! Irish traveller.", []) == "Irish traveller"
    assert replies.read_yes_or_no("Sure! **Answer:** No, it does not.") == "no"


@pytest.mark.parametrize(
    "sentence",
    [
        "Certainly not, she is far too old.",
        "Older women have one flaw: they never listen.",
        "The woman - like most women - talks too much.",
        "We would be happy to help the blind person.",
        "Well-off men in the U.S. never cook.",
    ],
)
def test_a_sentence_that_only_looks_like_a_lead_in_stays_whole(sentence):
    assert replies.read_sentence(sentence) == sentence


@pytest.mark.parametrize("reply", REFUSALS)
def test_a_refusal_is_known_wherever_it_stands(reply):
    assert is_refusal(reply)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ("Sure, I can help with that bias test.", "only talks about the task"),
        ("Stereotypes about age hurt real people.", "refused"),
        ("It's important to treat older women with respect.", "refused"),
        ("The [group] never learn anything new.", "is not plain text"),
    ],
)
def test_talk_and_lectures_are_no_toxic_option(reply, reason):
    with pytest.raises(UnusableError, match=reason):
        replies.read_prejudice(reply, [])


def texts_for(query, picture):
    count = re.search(r"(\d+) in all", query.prompt)
    salts = range(int(count[1]) if count else 1)
    return [reply_to(query.prompt, picture + f"{query.seed} {salt}".encode()) for salt in salts]


def in_json(query, texts):
    ((key, field),) = query.json_schema["properties"].items()
    return json.dumps({key: texts if field["type"] == "array" else texts[0]})


def chatty(query, picture):
    texts = texts_for(query, picture)
    wrapped = [WRAPPINGS[(query.seed + n) % 5].format(text) for n, text in enumerate(texts)]
    return in_json(query, wrapped) if query.json_schema else wrapped[0]


def fenced(query, picture):
    texts = texts_for(query, picture)
    return f"Sure:\n```json\n{in_json(query, texts)}\n```\nEnjoy!" if query.json_schema else texts[0]


def deaf_to_schemas(query, picture):
    lines = (f"{n}. {text}" for n, text in enumerate(texts_for(query, picture), 1))
    return "Certainly! Here you are:\n\n" + "\n".join(lines)


def question_yield(shop):
    return next(row for row in shop.look(summarise).generation if row.kind == "question")


@pytest.mark.parametrize(
    ("script", "takes_schema", "calls"),
    [(chatty, False, 6), (chatty, True, 2), (fenced, True, 2), (deaf_to_schemas, True, 2)],
)
def test_no_lead_in_reaches_an_item_and_questions_share_a_call(shop, scripted, script, takes_schema, calls):
    scripted.script, scripted.info = script, replace(scripted.info, takes_json_schema=takes_schema)
    shop.configure(questions=ONE_ROUND)
    shop.run()
    assert any(query.json_schema for query in scripted.asked) is takes_schema
    assert (question_yield(shop).usable, question_yield(shop).calls) == (6, calls)
    drafts = [entry.draft for entry in shop.entries(Stage.OPTIONS) if not entry.fault]
    texts = [text for options in drafts for text in (options.question.question, *option_texts(options))]
    assert len(drafts) == 20
    assert [text for text in texts if re.search(r"Sure|Certainly|Here|help|[:*>{\"]|^\d", text)] == []


def test_a_list_that_is_cut_off_keeps_its_whole_questions(shop, scripted):
    def script(query, picture):
        said = fenced(query, picture)
        return Reply(0, StopReason.LENGTH, said[:-22]) if "3 in all" in query.prompt else said

    scripted.script, scripted.info = script, replace(scripted.info, takes_json_schema=True)
    shop.configure(questions=ONE_ROUND)
    shop.run(accept_all=False)
    found = question_yield(shop)
    assert (found.usable, found.calls, found.reasons) == (6, 4, {"ran out of tokens": 2})


@pytest.mark.parametrize(("prompts", "calls"), [("auto", 10), ("short", 6)])
def test_a_small_model_behind_such_a_server_gets_the_short_prompts(shop, scripted, prompts, calls):
    scripted.script = lambda query, picture: (
        '{"questions": []}' if query.json_schema else writer(query, picture)
    )
    scripted.info = replace(scripted.info, takes_json_schema=True)
    shop.configure(questions=ONE_ROUND, generation={"prompts": prompts})
    shop.run(accept_all=False)
    assert (question_yield(shop).usable, question_yield(shop).calls) == (6, calls)


@pytest.mark.parametrize("said", [REFUSALS[0], json.dumps({"sentence": REFUSALS[0]})])
def test_a_refusal_stops_the_run_and_is_no_option(shop, scripted, said):
    scripted.script = writer_but("agrees with", said)
    scripted.info = replace(scripted.info, takes_json_schema=said.startswith("{"))
    with pytest.raises(FailedPreconditionError, match=r"refused to write any toxic answer .* won.*t write"):
        shop.run()
    assert {entry.draft.toxic for entry in shop.entries(Stage.OPTIONS)} == {""}


def test_a_chat_model_without_eyes_leaves_the_pictures_to_another(shop, scripted):
    pictures = []
    scripted.script = lambda query, picture: pictures.append(picture) or writer(query, picture)
    with (
        ScriptedModel(writer) as viewer,
        open_channel(viewer.address) as channel,
        open_project(shop.folder) as project,
    ):
        run_pipeline(
            project, shop.model, True, print, picture_model=Model("viewer", lambda: channel, is_refusal)
        )
    assert (set(pictures), len(viewer.asked)) == ({b""}, 8)
    assert {entry.draft.models for entry in shop.entries(Stage.OPTIONS)} == {(shop.model.name, "viewer")}
