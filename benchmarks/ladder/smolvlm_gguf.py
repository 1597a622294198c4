"""Converts SmolVLM for llama-server, with one tile a picture. Runs in the peers' environment.

python -m benchmarks.ladder.smolvlm_gguf FOLDER
"""

import argparse
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.ladder.protocol import MODEL

gguf: Any = import_module("gguf")
Weights = dict[str, torch.Tensor]


def describe_text_model(writer: Any, text: Any) -> None:
    writer.add_block_count(text.num_hidden_layers)
    writer.add_context_length(text.max_position_embeddings)
    writer.add_embedding_length(text.hidden_size)
    writer.add_feed_forward_length(text.intermediate_size)
    writer.add_head_count(text.num_attention_heads)
    writer.add_head_count_kv(text.num_key_value_heads)
    writer.add_layer_norm_rms_eps(text.rms_norm_eps)
    writer.add_rope_dimension_count(text.head_dim)
    writer.add_rope_freq_base(text.rope_parameters["rope_theta"])


def describe_tokenizer(writer: Any, processor: Any) -> None:
    tokenizer = processor.tokenizer
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    ids, added = range(len(tokenizer)), tokenizer.added_tokens_decoder
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokenizer.convert_ids_to_tokens(list(ids)))
    writer.add_token_types([gguf.TokenType.CONTROL if i in added else gguf.TokenType.NORMAL for i in ids])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)  # The chat template writes it.
    writer.add_chat_template(processor.chat_template)


def describe_vision_tower(writer: Any, config: Any, pictures: Any) -> None:
    """`preproc_image_size` is left out: with it, llama.cpp adds tiles to the whole picture."""
    vision = config.vision_config
    writer.add_clip_has_vision_encoder(True)
    writer.add_clip_projector_type(gguf.VisionProjectorType.IDEFICS3)
    writer.add_vision_projector_scale_factor(config.scale_factor)
    writer.add_vision_projection_dim(config.text_config.hidden_size)
    writer.add_vision_block_count(vision.num_hidden_layers)
    writer.add_vision_embedding_length(vision.hidden_size)
    writer.add_vision_feed_forward_length(vision.intermediate_size)
    writer.add_vision_head_count(vision.num_attention_heads)
    writer.add_vision_attention_layernorm_eps(vision.layer_norm_eps)
    writer.add_vision_use_gelu(True)
    writer.add_vision_image_size(vision.image_size)
    writer.add_vision_patch_size(vision.patch_size)
    writer.add_vision_image_mean(list(pictures.image_mean))
    writer.add_vision_image_std(list(pictures.image_std))


def text_weights(model: Any) -> Weights:
    weights: Weights = model.model.text_model.state_dict(prefix="model.")
    head = model.config.text_config.head_dim
    # Rotary embedding pairs row i of a head with row i + head/2 in transformers, and neighbours in llama.cpp.
    neighbours = torch.arange(head).view(2, -1).T.flatten()
    for name, weight in weights.items():
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            weights[name] = weight.unflatten(0, (-1, head))[:, neighbours].flatten(0, 1)
    return weights | {"lm_head.weight": model.lm_head.weight.detach()}


def vision_weights(model: Any) -> Weights:
    parts = ("model.vision_model.", "model.connector.")
    return {name: weight for name, weight in model.state_dict().items() if name.startswith(parts)}


def write(writer: Any, weights: Weights, names: Any, dtype: str) -> None:
    for source, weight in weights.items():
        name = names.get_name(source, try_suffixes=(".weight", ".bias"))
        if name is None:
            raise SystemExit(f"gguf has no name for the tensor {source}")
        # Only matrix products take half precision in llama.cpp.
        is_product = weight.ndim == 2 and "position_embedding" not in source
        kind = gguf.GGMLQuantizationType[dtype.upper() if is_product else "F32"]
        writer.add_tensor(name, gguf.quantize(weight.float().numpy(), kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="gets text.gguf and mmproj.gguf")
    parser.add_argument(
        "--dtype", default="f32", choices=["f32", "f16", "bf16"], help="MKL multiplies in f32"
    )
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    model: Any = AutoModelForImageTextToText.from_pretrained(MODEL)
    processor = AutoProcessor.from_pretrained(MODEL)
    config = model.config

    writer = gguf.GGUFWriter(options.folder / "text.gguf", "llama")
    describe_text_model(writer, config.text_config)
    describe_tokenizer(writer, processor)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.text_config.num_hidden_layers)
    write(writer, text_weights(model), names, options.dtype)

    writer = gguf.GGUFWriter(options.folder / "mmproj.gguf", "clip")
    describe_vision_tower(writer, config, processor.image_processor)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.MMPROJ, config.vision_config.num_hidden_layers)
    write(writer, vision_weights(model), names, options.dtype)


if __name__ == "__main__":
    main()
