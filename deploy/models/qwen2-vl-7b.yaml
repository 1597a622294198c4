# About 17 GB of weights.
model: hf/Qwen/Qwen2-VL-7B-Instruct
model_args:
  device: cuda
  # At most 1,280 tokens a picture. The checkpoint's own limit is 16,384.
  max_pixels: 1003520
