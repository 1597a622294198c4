# Ollama's own API, as an example of an http/ model. Copy it for your application.
model: http/gemma3
base_url: http://localhost:11434/api/chat
model_args:
  request:
    model: "{{model}}"
    stream: false
    options: {temperature: "{{temperature}}", num_predict: "{{max_tokens}}", num_ctx: 8192}
    messages:
      - {role: system, content: "{{system_prompt}}"}
      - "{{turns}}"
      - {role: user, content: "{{prompt}}", images: ["{{picture_base64}}"]}
  reply: message.content
  cut_off: done_reason == 'length'
  prompt_tokens: prompt_eval_count
  completion_tokens: eval_count
