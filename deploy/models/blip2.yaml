# About 8 GB of weights. The variant is our choice: the OPT ones hold only 2,048 tokens.
model: hf/Salesforce/blip2-flan-t5-xl
model_args:
  device: cuda
  # T5 overflows in float16.
  dtype: bfloat16
