# About 27 GB of weights. The context holds 4,096 tokens, so 128 shots may overflow.
model: hf/llava-hf/llava-1.5-13b-hf
model_args:
  device: cuda
  dtype: float16
