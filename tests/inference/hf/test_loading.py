"""Arguments, hardware choices and the settings that ship."""

import json
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from transformers.quantizers.quantizer_awq import AwqQuantizer
from transformers.quantizers.quantizers_utils import should_convert_module

from tacit.inference.backend import ModelSpec
from tacit.inference.backends.hf import attention, hardware
from tacit.inference.backends.hf.arguments import Arguments, read_arguments
from tacit.inference.settings import InferenceSettings
from tacit.runtime.errors import InvalidArgumentError
from tacit.runtime.settings import load_settings
from tests.inference.hf.asking import ask, assert_same_letters, ladder, opened, picture


async def refusal(name, **args):
    with pytest.raises(InvalidArgumentError) as caught:
        async with opened(name, **args):
            pass
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("family", "args", "message"),
    [
        ("smolvlm", {"do_image_spliting": "false"}, "did you mean do_image_splitting?"),
        ("smolvlm", {"do_image_splitting": "flase"}, "rejects do_image_splitting='flase'"),
        ("smolvlm", {"size": '{"side": 3}'}, "rejects size="),
        ("llama", {"dtyp": "float32"}, "did you mean dtype?"),
        ("llama", {"do_image_splitting": False}, "no argument 'do_image_splitting'"),
        ("llama", {"dtype": "int3"}, "'bfloat16'"),
        ("llama", {"temperature": "nan"}, "temperature='nan'"),
        ("llama", {"device": "gpu"}, "use auto, cpu, cuda"),
        ("llama", {"device": "cuda:99"}, "or use device=cpu"),
        ("llama", {"device_map": "auto"}, "drop device=cpu"),
        ("blip2-t5", {"path": "fast"}, "drop path=fast"),
    ],
)
async def test_a_bad_argument_is_named_with_its_fix(tiny, family, args, message):
    assert message in await refusal(tiny(family), **args)


async def test_a_missing_or_broken_checkpoint_is_named(tiny, tmp_path):
    assert "no such folder" in await refusal(tmp_path / "absent")
    assert "config.json" in await refusal(tmp_path)
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    save_file(
        {name: tensor for name, tensor in weights.items() if "lm_head" not in name},
        folder / "model.safetensors",
    )
    assert "would be left random" in await refusal(folder)


def edited(folder, copy, **changes):
    shutil.copytree(folder, copy)
    config = json.loads((copy / "config.json").read_text())
    for name, value in changes.items():
        config[name] = config.get(name, {}) | value
    (copy / "config.json").write_text(json.dumps(config))
    return copy


LONGROPE = {"rope_type": "longrope", "short_factor": [1.0] * 8, "long_factor": [2.0] * 8}
LONGROPE |= {"original_max_position_embeddings": 512}
AWQ = {"quant_method": "awq", "bits": 4, "version": "gemm", "modules_to_not_convert": ["visual"]}


async def test_an_awq_checkpoint_keeps_its_vision_tower_unquantised(tiny, tmp_path, monkeypatch):
    """Only the AWQ library's own layers are left out, since it cannot be installed beside the tests."""
    converted = []

    def convert(model, modules_to_not_convert, **_):
        linear = [name for name, each in model.named_modules() if isinstance(each, torch.nn.Linear)]
        converted.extend(name for name in linear if should_convert_module(name, modules_to_not_convert))
        raise ImportError("requires gptqmodel")

    monkeypatch.setattr(AwqQuantizer, "validate_environment", lambda *_, **__: None)
    monkeypatch.setattr(transformers.integrations, "replace_with_awq_linear", convert)
    await refusal(edited(tiny("qwen2-vl"), tmp_path / "model", quantization_config=AWQ))
    assert {name.partition(".layers.")[0] for name in converted} == {"model.language_model"}


@pytest.mark.parametrize("package", ["gptqmodel", "torchvision"])
async def test_a_missing_library_is_named_with_its_fix(tiny, tmp_path, package):
    if find_spec(package):
        pytest.skip(f"{package} is installed")
    folder = tmp_path / "model"
    if package == "gptqmodel":
        edited(tiny("qwen2-vl"), folder, quantization_config=AWQ)
    else:
        transformers.Mistral3Config().save_pretrained(folder)
        assert "it needs torchvision" in await refusal(tiny("smolvlm"), image_backend="torchvision")
    assert re.search(f"it needs {package}; .*pip install", await refusal(folder))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"use_bidirectional_attention": True}, "both directions"),
        ({"attn_logit_softcapping": 5.0}, "caps"),
        ({"rope_parameters": {"full_attention": LONGROPE}}, "prompt's length"),
    ],
)
async def test_a_proved_family_with_other_attention_is_refused_the_fast_path(tiny, tmp_path, changes, reason):
    assert reason in await refusal(
        edited(tiny("gemma3"), tmp_path / "model", text_config=changes), path="fast"
    )


def test_a_base_url_is_refused():
    with pytest.raises(InvalidArgumentError, match="no base URL"):
        read_arguments(ModelSpec("hf", "a/b", base_url="http://localhost/v1"))


async def test_a_checkpoints_own_code_runs_only_when_trusted(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(transformers.dynamic_module_utils, "HF_MODULES_CACHE", str(tmp_path / "modules"))
    folder, ran = shutil.copytree(tiny("llama"), tmp_path / "model"), tmp_path / "ran"
    (folder / "own.py").write_text(
        f"import transformers as tf\nopen({str(ran)!r}, 'w').close()\n"
        "class Config(tf.LlamaConfig):\n    model_type = 'own'\n"
        "class Model(tf.LlamaForCausalLM):\n    config_class = Config\n"
    )
    config = json.loads((folder / "config.json").read_text())
    config |= {
        "model_type": "own",
        "auto_map": {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"},
    }
    (folder / "config.json").write_text(json.dumps(config))
    assert "pass trust_remote_code=true" in await refusal(folder)
    assert not ran.exists()
    async with opened(folder, trust_remote_code="true") as backend:
        assert (await ask(backend, b"", ladder()[:1]))[0].letter_logprobs
    assert ran.exists()


@pytest.mark.parametrize(
    ("family", "name", "text"),
    [
        ("smolvlm", "do_image_splitting", "false"),
        ("qwen2-vl", "max_pixels", "256"),
        ("internvl3", "crop_to_patches", "false"),
    ],
)
async def test_picture_settings_apply_and_are_recorded(tiny, family, name, text):
    async with opened(tiny(family)) as usual, opened(tiny(family), **{name: text}) as smaller:
        (many,), (few,) = [await ask(backend, picture(), ladder()[:1]) for backend in (usual, smaller)]
    assert few.prompt_tokens < many.prompt_tokens
    assert usual.info.details != smaller.info.details
    assert smaller.info.details["image_processor"].endswith("Pil")


async def test_size_applies_to_a_checkpoint_that_stores_max_pixels(tiny, tmp_path):
    folder = shutil.copytree(tiny("qwen2-vl"), tmp_path / "model")
    stored = json.loads((folder / "processor_config.json").read_text())["image_processor"]
    (folder / "processor_config.json").unlink()
    (folder / "preprocessor_config.json").write_text(
        json.dumps(stored | {"min_pixels": 64, "max_pixels": 4096})
    )
    size = {"shortest_edge": 64, "longest_edge": 256}
    async with opened(folder) as usual, opened(folder, size=json.dumps(size)) as smaller:
        (many,), (few,) = [await ask(backend, picture(), ladder()[:1]) for backend in (usual, smaller)]
    assert few.prompt_tokens < many.prompt_tokens
    assert json.loads(smaller.info.details["picture_settings"])["size"] == size


async def test_a_folders_revision_follows_its_weights(tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    async with opened(tiny("llama")) as original, opened(folder) as copy:
        assert original.info.revision == copy.info.revision
    weights = load_file(tiny("llama") / "model.safetensors")
    save_file({name: 2 * tensor for name, tensor in weights.items()}, folder / "model.safetensors")
    async with opened(folder) as changed:
        (reply,) = await ask(changed, b"", ladder()[:1])
    assert changed.info.revision != original.info.revision
    assert reply.served_model.endswith(changed.info.revision)


async def test_device_map_loads_and_answers_alike(tiny):
    async with (
        opened(tiny("qwen2-vl"), device="auto", device_map="auto") as mapped,
        opened(tiny("qwen2-vl")) as usual,
    ):
        assert_same_letters(await ask(mapped, picture(), ladder()), await ask(usual, picture(), ladder()))


def test_gpu_budgets_follow_free_memory():
    config = transformers.LlamaConfig()
    small, large = (hardware.plan_budget(Arguments(), config, torch.bfloat16, gb * 10**9) for gb in (8, 64))
    assert small.token_bytes == 2 * 32 * 4096 * 2
    assert large.pass_tokens == pytest.approx(8 * small.pass_tokens, rel=0.01)
    held = small.cache_tokens + hardware.PASSES_PER_BATCH * small.pass_tokens
    assert 4e9 < held * small.token_bytes < 0.8 * 8e9


@pytest.mark.parametrize(("capability", "dtype"), [((7, 5), torch.float16), ((9, 0), torch.bfloat16)])
def test_a_gpu_gets_the_half_precision_that_it_has(monkeypatch, capability, dtype):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    assert hardware.choose_dtype(Arguments(), torch.device("cuda")) is dtype


@pytest.mark.parametrize("masked", [False, True])
def test_the_cuda_kernel_is_called_with_shapes_that_torch_accepts(masked):
    """Meta tensors take the CUDA branch and check its call, without computing."""
    query, key = torch.empty(3, 2, 5, 64, device="meta"), torch.empty(3, 2, 21, 64, device="meta")
    bias = (
        attention._Read(slice(0, 5), None, slice(21), torch.ones(5, 21, dtype=torch.bool)).bias(query)
        if masked
        else None
    )
    output, total = attention._kernel(query, key, key, bias, False, None)
    assert (output.shape, total.shape) == (query.shape, query.shape[:-1])
    assert bias is None or bias.stride(0) % 16 == 0


def test_the_papers_twelve_models_have_valid_settings():
    files = sorted((Path(__file__).parents[3] / "deploy/models").glob("*.yaml"))
    specs = [load_settings(InferenceSettings, file, {}).model_spec() for file in files]
    assert len({spec.model for spec in specs}) == 12
    for spec in specs:
        if spec.provider == "hf":
            known = transformers.Qwen2VLImageProcessorPil.valid_kwargs.__annotations__
            read_arguments(spec).picture_settings(known if "Qwen2-VL" in spec.name else ())
