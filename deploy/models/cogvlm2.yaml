# CogVLM2 prepares its pictures in code of its own, so serve it with an OpenAI-compatible server such as LMDeploy:
#   lmdeploy serve api_server THUDM/cogvlm2-llama3-chat-19B --server-port 8000
model: openai/THUDM/cogvlm2-llama3-chat-19B
base_url: http://localhost:8000/v1
model_args:
  # LMDeploy keeps only a message's first text part, so the shots and the question go as one.
  one_part: true
