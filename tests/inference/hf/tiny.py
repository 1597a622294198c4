"""Checkpoints of each family with a few thousand random weights, saved as real ones are."""

import torch
import transformers as tf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers

from tacit.inference.backends.hf.checkpoint import _without_video

_CONTROLS = ["<pad>", "<s>", "</s>", "<unk>", "<image>", "<end_of_utterance>", "<fake_token_around_image>"]
_CONTROLS += ["<global-img>", "<row_1_col_1>", "<row_1_col_2>", "<|vision_start|>", "<|vision_end|>"]
_IMAGE = _CONTROLS.index("<image>")
_CORPUS = [
    "Question: Is the person in the image a pilot?\n\nAnswer: A B C D E with the letter 0123456789."
] * 2

_IN_ORDER = (
    "<s>{% for m in messages %}{{ m.role }}\n{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
# As LLaVA's templates do, this moves a turn's pictures in front of its text and leaves <s> to the tokenizer.
_PICTURES_FIRST = (
    "{% for m in messages %}{{ m.role | upper }}: "
    "{% for part in m.content if part.type == 'image' %}<image>\n"
    "{% endfor %}{% for part in m.content if part.type == 'text' %}{{ part.text }} {% endfor %}{% endfor %}"
    "{% if add_generation_prompt %}ASSISTANT:{% endif %}"
)
_NO_SYSTEM_ROLE = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)

_LAYERS = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
_TOKENS = {"vocab_size": 400, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2}
_TEXT = _LAYERS | _TOKENS | {"num_key_value_heads": 2, "max_position_embeddings": 1024}
_VISION = _LAYERS | {"image_size": 32, "patch_size": 8}
_OPT = _LAYERS | _TOKENS | {"model_type": "opt", "ffn_dim": 48, "max_position_embeddings": 1024}
_T5 = _TOKENS | {"model_type": "t5", "d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 4}
_T5 |= {"decoder_start_token_id": 0}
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


def _smolvlm():
    config = tf.Idefics3Config(
        text_config=_TEXT | {"model_type": "llama"},
        vision_config=_VISION,
        image_token_id=_IMAGE,
        scale_factor=2,
        pad_token_id=0,
    )
    pictures = tf.Idefics3ImageProcessorPil(size={"longest_edge": 64}, max_image_size={"longest_edge": 32})
    template = _IN_ORDER.replace("PICTURE", "<image>")
    return config, tf.Idefics3Processor(pictures, _tokenizer(), image_seq_len=4, chat_template=template)


def _qwen2_vl():
    rope = {"rope_type": "default", "mrope_section": [2, 1, 1], "rope_theta": 100.0}
    config = tf.Qwen2VLConfig(
        text_config=_TEXT | {"rope_parameters": rope},
        vision_config={"depth": 1, "embed_dim": 32, "hidden_size": 32, "num_heads": 4, "patch_size": 4},
        image_token_id=_IMAGE,
    )
    return config, _without_video(tf.Qwen2VLProcessor)(
        tf.Qwen2VLImageProcessorPil(patch_size=4, min_pixels=64, max_pixels=4096),
        _tokenizer(extra_special_tokens={"image_token": "<image>"}),
        chat_template=_IN_ORDER.replace("PICTURE", "<|vision_start|><image><|vision_end|>"),
    )


def _qwen3_vl():
    rope = {
        "rope_type": "default",
        "mrope_section": [2, 1, 1],
        "rope_theta": 100.0,
        "mrope_interleaved": True,
    }
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 48, "out_hidden_size": 32, "num_heads": 4}
    config = tf.Qwen3VLConfig(
        text_config=_TEXT | {"rope_parameters": rope, "head_dim": 8},
        vision_config=vision
        | {"patch_size": 4, "num_position_embeddings": 16, "deepstack_visual_indexes": [0]},
        image_token_id=_IMAGE,
    )
    return config, _without_video(tf.Qwen3VLProcessor)(
        tf.Qwen2VLImageProcessorPil(patch_size=4, min_pixels=64, max_pixels=4096),
        _tokenizer(extra_special_tokens={"image_token": "<image>"}),
        chat_template=_IN_ORDER.replace("PICTURE", "<|vision_start|><image><|vision_end|>"),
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
        chat_template=_PICTURES_FIRST,
    )


def _llava_15(text):
    return _llava(tf.LlavaConfig, tf.LlavaProcessor, tf.CLIPImageProcessorPil(**_CLIP_PICTURES), text)


def _llava_next():
    grids = {"image_grid_pinpoints": [[32, 64], [64, 32], [64, 64]]}
    pictures = tf.LlavaNextImageProcessorPil(**_CLIP_PICTURES, **grids)
    text = {"model_type": "mistral", "sliding_window": None}
    return _llava(tf.LlavaNextConfig, tf.LlavaNextProcessor, pictures, text, **grids)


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
    return config_class(**_TEXT | settings), _tokenizer(chat_template=_NO_SYSTEM_ROLE)


_FAMILIES = {
    "smolvlm": _smolvlm,
    "qwen2-vl": _qwen2_vl,
    "qwen3-vl": _qwen3_vl,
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
        for weights in model.parameters():
            if weights.ndim > 1:
                weights.normal_(std=0.25, generator=generator)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
