# About 43 GB of weights, spread over every GPU in sight. Needs the awq extra or the inference-cuda image.
model: hf/Qwen/Qwen2-VL-72B-Instruct-AWQ
model_args:
  device: cuda
  device_map: auto
  dtype: float16
  # At most 1,280 tokens a picture. The checkpoint's own limit is 16,384.
  max_pixels: 1003520
