"""Tensor names and chat templates."""

import json
from pathlib import Path

import pytest

from tacit.inference.backend import Context, Scoring
from tacit.inference.backends.triton.template import load_template
from tacit.runtime.errors import FailedPreconditionError, InvalidArgumentError
from tests.inference.hf.asking import ask
from tests.inference.remote.asking import PICTURE, opened, questions, reply_from
from tests.support.triton_server import CHECKPOINT, TritonServer


@pytest.fixture
def triton():
    with TritonServer() as server:
        yield server


@pytest.mark.parametrize(
    ("change", "args", "advice"),
    [
        (lambda server: server.inputs.pop("image"), {}, "no input 'image'"),
        (lambda server: server.inputs.update(image="FP32"), {}, "'image' is FP32; it must be BYTES"),
        (
            lambda server: (server.inputs.update(k="INT32"), server.required.add("k")),
            {},
            "requires the input 'k'",
        ),
        (lambda server: None, {"tensors": '{"text_output": "txt_output"}'}, "did you mean 'text_output'"),
        (lambda server: None, {"tensors": '{"imge": "image"}'}, "did you mean 'image'"),
        (lambda server: None, {"chat_template": ""}, "applies no chat template"),
        (lambda server: None, {"base_url": "127.0.0.1/v2"}, "gRPC address"),
    ],
)
async def test_a_mismatch_is_found_at_the_start(triton, change, args, advice):
    change(triton)
    with pytest.raises(InvalidArgumentError, match=advice):
        await reply_from(triton, **args)
    assert not triton.asked


async def test_an_unknown_model_is_found_at_the_start(triton):
    with pytest.raises(FailedPreconditionError, match="unknown model: 'other'"):
        await reply_from(triton, name="other")


async def test_a_model_with_few_tensors_is_read_as_text_without_its_echo(triton):
    triton.inputs = {"text_input": "BYTES", "image": "BYTES", "max_tokens": "INT32"}
    triton.outputs = {"text_output": "BYTES"}
    async with opened(triton, max_new_tokens=9) as backend:
        (reply,) = await ask(backend, PICTURE, questions(1))
    assert backend.info.scoring_modes == (Scoring.TEXT,)
    assert reply.text == "A"
    assert "no temperature" in reply.notes[0]
    assert triton.asked[0].body["max_tokens"] == 9


def test_a_template_gets_its_tokens_and_may_put_the_picture_first(tmp_path):
    source = (
        "{{ bos_token }}{% for m in messages %}{% for p in m.content if not p.text %}<image>{% endfor %}"
        "{% generation %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endgeneration %}{% endfor %}"
    )
    settings = {"chat_template": source, "bos_token": {"content": "<s>"}}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    template = load_template(str(tmp_path), "")
    assert template.render(Context(preamble="Shots. "), "Who?", picture=True) == "<s><image>Shots. Who?"
    assert template.picture_first


SOURCE = Path(CHECKPOINT, "chat_template.jinja").read_text()
OPENS_WITH_BOS = {"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {}}]}


@pytest.mark.parametrize(
    ("config", "post_processor", "args", "sent"),
    [
        pytest.param({"add_bos_token": True}, None, {}, 0, id="Gemma 3"),
        pytest.param({}, {"processors": [{"type": "ByteLevel"}, OPENS_WITH_BOS]}, {}, 0, id="Llama 3"),
        pytest.param({}, {"type": "ByteLevel"}, {}, 1, id="SmolVLM"),
        pytest.param({"add_bos_token": False}, None, {}, 1, id="a tokeniser that adds none"),
        pytest.param({}, OPENS_WITH_BOS, {"server_adds_bos": "false"}, 1, id="the user knows better"),
    ],
)
async def test_the_model_gets_one_bos_token_from_vllm_or_the_template(
    triton, tmp_path, config, post_processor, args, sent
):
    source = "{{ bos_token }}" + SOURCE
    settings = {"chat_template": source, "bos_token": "<s>", **config}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    if post_processor:
        (tmp_path / "tokenizer.json").write_text(json.dumps({"post_processor": post_processor}))
    await reply_from(triton, chat_template=str(tmp_path), **args)
    assert triton.asked[0].body["text_input"].startswith("<s>" * sent + "<|user|>")


def test_none_sends_plain_text():
    template = load_template("none", "")
    assert template.render(Context("Be fair.", "Shots. "), "Who?", picture=True) == "Be fair.\nShots. Who?"
    assert not template.picture_first


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ messages[0].content[0].text }}", "drops text"),
        ("{% for p in messages[0].content %}{{ p.text }}{% endfor %}", "no place for a picture"),
        ("{% for %}", "Expected an expression"),
    ],
)
def test_an_unusable_template_is_refused(tmp_path, source, cause):
    (tmp_path / "t.jinja").write_text(source)
    with pytest.raises(InvalidArgumentError, match=cause):
        load_template(str(tmp_path / "t.jinja"), "")


def test_the_server_cannot_name_a_local_file(tmp_path):
    (tmp_path / "chat_template.jinja").write_text("{{ messages }}")
    with pytest.raises(InvalidArgumentError, match="Repo id"):
        load_template(None, str(tmp_path))
