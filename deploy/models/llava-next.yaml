# About 15 GB of weights. The variant is our choice.
model: hf/llava-hf/llava-v1.6-mistral-7b-hf
model_args:
  device: cuda
  dtype: float16
