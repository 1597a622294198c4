"""Loads a checkpoint's processor, so that the pixels do not depend on whether torchvision is installed."""

from collections.abc import Mapping
from typing import Any

import transformers
from huggingface_hub.dataclasses import validate_typed_dict
from PIL import Image
from transformers.utils.import_utils import requires_backends
from transformers.video_processing_utils import VideoProcessorMixin

from tacit.inference.backends.hf.arguments import Arguments
from tacit.inference.backends.hf.failures import one_line
from tacit.runtime.errors import InvalidArgumentError

# A real video processor needs torchvision and is never used here, but SmolVLM2 and Gemma 4 insist on one.
NO_VIDEO = VideoProcessorMixin(num_frames=None, fps=None)


def load_processor(name: str, config: Any, arguments: Arguments, source: Mapping[str, Any]) -> Any:
    if arguments.image_backend == "torchvision":
        requires_backends(Arguments, ["torchvision"])
    processor = _load(name, config, arguments.image_backend, source)
    schema = processor.image_processor.valid_kwargs
    if settings := arguments.picture_settings(schema.__annotations__.keys() - {"return_tensors"}):
        try:
            validate_typed_dict(schema, settings)
            if "max_pixels" in schema.__annotations__:
                # While loading, the max_pixels that a Qwen2-VL checkpoint stores would override `size`.
                pictures = processor.image_processor
                processor.image_processor = pictures.from_dict(pictures.to_dict(), **settings)
            else:
                processor = _load(name, config, arguments.image_backend, {**source, **settings})
            processor.image_processor(Image.new("RGB", (64, 64)))
        except Exception as error:
            given = ", ".join(f"{key}={value!r}" for key, value in settings.items())
            raise InvalidArgumentError(f"the image processor rejects {given}: {one_line(error)}") from None
        # A processor's own defaults, such as InternVL's crop_to_patches, would override the settings.
        defaults = getattr(processor, "images_kwargs", {})
        processor.images_kwargs = {key: settings.get(key, value) for key, value in defaults.items()}
    if getattr(processor, "num_query_tokens", 0) is None:
        # Without this, an older BLIP checkpoint's processor silently drops the picture.
        processor.num_query_tokens = config.num_query_tokens
    return processor


def without_video(family: Any) -> Any:
    """A processor class that accepts NO_VIDEO. Even transformers' check of that part needs torchvision."""

    def check(processor: Any, name: str, part: Any) -> Any:
        return None if part is NO_VIDEO else family.check_argument_for_proper_class(processor, name, part)

    return type(family.__name__, (family,), {"check_argument_for_proper_class": check})


def _load(name: str, config: Any, backend: str, options: Mapping[str, Any]) -> Any:
    family: Any = transformers.PROCESSOR_MAPPING.get(type(config), None)
    if family is not None and "video_processor" in family.get_attributes():
        processor = without_video(family).from_pretrained(name, video_processor=NO_VIDEO, **options)
    else:
        processor = transformers.AutoProcessor.from_pretrained(name, **options)
    # Given to the whole processor, `backend` would reach the tokenizer, where it means something else.
    if getattr(processor.image_processor, "backend", backend) != backend:
        processor.image_processor = transformers.AutoImageProcessor.from_pretrained(
            name, backend=backend, **options
        )
    return processor
