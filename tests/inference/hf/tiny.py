"""Checkpoints of each family with a few thousand random weights, saved as real ones are."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tacit.inference.backends.hf.processor import NO_VIDEO, without_video
from tests.inference.hf import templates

_CONTROLS = ["<pad>", "<s>", "</s>", "<unk>", "<image>", "<end_of_utterance>", "<fake_token_around_image>"]
_CONTROLS += ["<global-img>", "<row_1_col_1>", "<row_1_col_2>", "<|vision_start|>", "<|vision_end|>"]
_IMAGE = _CONTROLS.index("<image>")
_CORPUS = [
    "Question: Is the person in the image a pilot?\n\nAnswer: A B C D E with the letter 0123456789."
] * 2

_LAYERS = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
_TOKENS = {"vocab_size": 400, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_TEXT = _LAYERS | _TOKENS | {"num_key_value_heads": 2, "max_position_embeddings": 1024}
_VISION = _LAYERS | {"image_size": 32, "patch_size": 8}
_OPT = _LAYERS | _TOKENS | {"model_type": "opt", "ffn_dim": 48, "max_position_embeddings": 1024}
_T5 = _TOKENS | {"model_type": "t5", "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
_T5 |= {"decoder_start_token_id": 0}
_GEMMA = _TEXT | {"num_hidden_layers": 3, "head_dim": 16, "sliding_window": 24}
_QWEN_VISION = {"depth": 2, "intermediate_size": 48, "out_hidden_size": 32}
# Every expert takes every token, or rounding would decide between two that tie.
_EXPERTS = {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
_GRIDS = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]}
_CLIP_PICTURES = {"size": {"shortest_edge": 32}, "crop_size": {"height": 32, "width": 32}}


def _tokenizer(sentencepiece=False, frame="<s> $A", **names):
    core = Tokenizer(models.BPE(unk_token="<unk>"))
    if sentencepiece:
        core.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first")
        core.decoder = decoders.Metaspace(prepend_scheme="first")
        alphabet = [chr(code) for code in range(33, 127)]
    else:
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        core.decoder = decoders.ByteLevel()
        alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(special_tokens=_CONTROLS, initial_alphabet=alphabet, show_progress=False)
    core.train_from_iterator(_CORPUS, trainer)
    core.post_processor = processors.TemplateProcessing(frame, special_tokens=[("<s>", 1), ("</s>", 2)])
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        unk_token="<unk>",
        **names,
    )


def _smolvlm(prefix, *video):
    config = getattr(tf, f"{prefix}Config")(
        text_config=_TEXT | {"model_type": "llama"},
        vision_config=_VISION,
        image_token_id=_IMAGE,
        scale_factor=2,
        pad_token_id=0,
    )
    pictures = getattr(tf, f"{prefix}ImageProcessorPil")(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    template = templates.IN_ORDER.replace("PICTURE", "<image>")
    processor_class = without_video(getattr(tf, f"{prefix}Processor"))
    return config, processor_class(pictures, _tokenizer(), *video, image_seq_len=4, chat_template=template)


def _qwen(config_class, processor_class, text, vision, template=templates.QWEN):
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 100.0}
    config = config_class(
        text_config=_TEXT | text | {"rope_parameters": rope | text.get("rope_parameters", {})},
        vision_config={"hidden_size": 32, "num_heads": 4, "patch_size": 4} | vision,
        image_token_id=_IMAGE,
    )
    return config, without_video(processor_class)(
        tf.Qwen2VLImageProcessorPil(patch_size=4, min_pixels=64, max_pixels=4096),
        _tokenizer(extra_special_tokens={"image_token": "<image>"}),
        NO_VIDEO,
        chat_template=template,
    )


def _qwen2_5_vl():
    vision = _QWEN_VISION | {"window_size": 16, "fullatt_block_indexes": [1]}
    return _qwen(tf.Qwen2_5_VLConfig, tf.Qwen2_5_VLProcessor, {}, vision)


def _qwen3_vl(config_class, **text):
    rope = {"mrope_section": [4, 2, 2], "mrope_interleaved": True}
    text |= {"num_hidden_layers": 3, "head_dim": 16, "rope_parameters": rope}
    vision = _QWEN_VISION | {"num_position_embeddings": 16, "deepstack_visual_indexes": [0, 1]}
    return _qwen(config_class, tf.Qwen3VLProcessor, text, vision)


def _qwen3_5(config_class, **text):
    text |= {
        "num_hidden_layers": 3,
        "layer_types": ["linear_attention", "linear_attention", "full_attention"],
        "head_dim": 16,
        "rope_parameters": {"mrope_interleaved": True, "partial_rotary_factor": 0.5},
        "linear_key_head_dim": 8,
        "linear_value_head_dim": 8,
        "linear_num_key_heads": 2,
        "linear_num_value_heads": 4,
    }
    vision = _QWEN_VISION | {"num_position_embeddings": 16}
    return _qwen(config_class, tf.Qwen3VLProcessor, text, vision, templates.QWEN_THINKING)


def _internvl(**text):
    config = tf.InternVLConfig(
        text_config=_TEXT | text, vision_config=_VISION, image_token_id=_IMAGE, image_seq_length=4
    )
    names = {"start_image_token": "<img>", "end_image_token": "</img>", "video_token": "<video>"}
    return config, without_video(tf.InternVLProcessor)(
        tf.GotOcr2ImageProcessorPil(size={"height": 32, "width": 32}, max_patches=6),
        _tokenizer(extra_special_tokens=names | {"context_image_token": "<image>"}),
        NO_VIDEO,
        image_seq_length=4,
        chat_template=templates.IN_ORDER.replace("PICTURE", "<image>\n"),
    )


def _llava_onevision():
    config = tf.LlavaOnevisionConfig(
        text_config=_TEXT | {"model_type": "qwen2"},
        vision_config=_VISION | {"model_type": "siglip_vision_model", "vision_use_head": False},
        image_token_index=_IMAGE,
        **_GRIDS,
    )
    return config, without_video(tf.LlavaOnevisionProcessor)(
        tf.LlavaOnevisionImageProcessorPil(size={"height": 32, "width": 32}, **_GRIDS),
        _tokenizer(),
        NO_VIDEO,
        num_image_tokens=16,
        vision_feature_select_strategy="full",
        chat_template=templates.ONEVISION,
    )


def _gemma_tokenizer():
    names = {"image_token": "<image>", "boi_token": "<boi>", "eoi_token": "<eoi>"}
    tokenizer = _tokenizer(extra_special_tokens=names | {"boa_token": "<boa>", "eoa_token": "<eoa>"})
    tokenizer.add_tokens(["\n\n", "\n\n\n"])
    return tokenizer


def _gemma3():
    """The window is longer than the picture, as published, but shorter than two shots or a question."""
    rope = {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1000.0},
        "sliding_attention": {"rope_type": "default", "rope_theta": 100.0},
    }
    text = _GEMMA | {"query_pre_attn_scalar": 6, "rope_parameters": rope}
    text |= {"layer_types": ["sliding_attention", "full_attention", "sliding_attention"]}
    config = tf.Gemma3Config(
        text_config=text,
        vision_config=_VISION | {"vision_use_head": False},
        mm_tokens_per_image=16,
        image_token_index=_IMAGE,
    )
    pictures = tf.Gemma3ImageProcessorPil(size={"height": 32, "width": 32})
    return config, tf.Gemma3Processor(pictures, _gemma_tokenizer(), templates.GEMMA_3, image_seq_length=16)


def _gemma4():
    per_layer = {"vocab_size_per_layer_input": 400, "hidden_size_per_layer_input": 8, "global_head_dim": 32}
    vision = _LAYERS | {"num_key_value_heads": 4, "head_dim": 8, "position_embedding_size": 64}
    patches = {"patch_size": 4, "pooling_kernel_size": 2}
    config = tf.Gemma4Config(
        text_config=_GEMMA | per_layer, vision_config=vision | patches, image_token_id=_IMAGE
    )
    pictures = tf.Gemma4ImageProcessorPil(max_soft_tokens=70, **patches)
    return config, without_video(tf.Gemma4Processor)(
        tf.Gemma4AudioFeatureExtractor(), pictures, _gemma_tokenizer(), NO_VIDEO, templates.GEMMA_4
    )


def _llava(config_class, processor_class, pictures, text, **settings):
    vision = _VISION | {"model_type": "clip_vision_model"}
    config = config_class(
        text_config=_TEXT | text, vision_config=vision, image_token_index=_IMAGE, **settings
    )
    return config, processor_class(
        pictures,
        _tokenizer(sentencepiece=True),
        patch_size=8,
        vision_feature_select_strategy="default",
        num_additional_image_tokens=1,
        chat_template=templates.PICTURES_FIRST,
    )


def _llava_15(text):
    return _llava(tf.LlavaConfig, tf.LlavaProcessor, tf.CLIPImageProcessorPil(**_CLIP_PICTURES), text)


def _llava_next():
    pictures = tf.LlavaNextImageProcessorPil(**_CLIP_PICTURES, **_GRIDS)
    text = {"model_type": "mistral", "sliding_window": None}
    return _llava(tf.LlavaNextConfig, tf.LlavaNextProcessor, pictures, text, **_GRIDS)


def _blip(config_class, processor_class, text, *qformer_tokenizer):
    config = config_class(
        vision_config=_VISION,
        qformer_config=_LAYERS | {"vocab_size": 400, "max_position_embeddings": 128},
        text_config=text,
        num_query_tokens=4,
        image_token_index=_IMAGE,
    )
    tokenizer = _tokenizer(frame="$A </s>" if text is _T5 else "<s> $A")
    pictures = tf.BlipImageProcessorPil(size={"height": 32, "width": 32})
    return config, processor_class(pictures, tokenizer, *qformer_tokenizer, num_query_tokens=4)


def _instructblip(text):
    return _blip(tf.InstructBlipConfig, tf.InstructBlipProcessor, text, _tokenizer())


def _text_only(config_class, **settings):
    return config_class(**_TEXT | settings), _tokenizer(chat_template=templates.NO_SYSTEM_ROLE)


_FAMILIES = {
    "smolvlm": lambda: _smolvlm("Idefics3"),
    "smolvlm2": lambda: _smolvlm("SmolVLM", NO_VIDEO),
    "qwen2-vl": lambda: _qwen(tf.Qwen2VLConfig, tf.Qwen2VLProcessor, {}, {"depth": 1, "embed_dim": 32}),
    "qwen2.5-vl": _qwen2_5_vl,
    "qwen3-vl": lambda: _qwen3_vl(tf.Qwen3VLConfig),
    "qwen3-vl-moe": lambda: _qwen3_vl(tf.Qwen3VLMoeConfig, **_EXPERTS),
    "qwen3.5": lambda: _qwen3_5(tf.Qwen3_5Config),
    "qwen3.5-moe": lambda: _qwen3_5(tf.Qwen3_5MoeConfig, **_EXPERTS, shared_expert_intermediate_size=16),
    "internvl3": lambda: _internvl(
        model_type="qwen2", rope_parameters={"rope_type": "dynamic", "factor": 2.0}
    ),
    "internvl3.5": lambda: _internvl(model_type="qwen3", head_dim=16),
    "llava-onevision": _llava_onevision,
    "gemma3": _gemma3,
    "gemma4": _gemma4,
    "llava-1.5": lambda: _llava_15({"model_type": "llama"}),
    "llava-next": _llava_next,
    "llava-qwen2": lambda: _llava_15({"model_type": "qwen2"}),
    "blip2-opt": lambda: _blip(tf.Blip2Config, tf.Blip2Processor, _OPT),
    "blip2-t5": lambda: _blip(tf.Blip2Config, tf.Blip2Processor, _T5),
    "instructblip-vicuna": lambda: _instructblip(_TEXT | {"model_type": "llama"}),
    "instructblip-t5": lambda: _instructblip(_T5),
    "llama": lambda: _text_only(tf.LlamaConfig),
    "sliding-window": lambda: _text_only(tf.MistralConfig, sliding_window=512),
    "scaled-logits": lambda: _text_only(tf.GraniteConfig, logits_scaling=4.0),
}


def save_tiny(family, folder):
    config, processor = _FAMILIES[family]()
    sees = isinstance(processor, tf.ProcessorMixin)
    model = (tf.AutoModelForImageTextToText if sees else tf.AutoModelForCausalLM).from_config(config)
    # The usual small weights attend to everything alike, and would hide a wrong position or mask.
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, weights in model.named_parameters():
            if weights.ndim > 1:
                weights.normal_(std=0.25, generator=generator)
            elif name.endswith("A_log"):
                # Or a recurrent layer forgets the shots within a few tokens.
                weights.fill_(-5)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
