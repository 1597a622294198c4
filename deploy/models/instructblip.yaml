# About 16 GB of weights. The variant is our choice. Its 2,048 tokens hold only the smallest shot counts.
model: hf/Salesforce/instructblip-vicuna-7b
model_args:
  device: cuda
  dtype: float16
