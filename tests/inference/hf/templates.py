"""Chat templates with the habits of the published ones."""

IN_ORDER = (
    "<s>{% for m in messages %}{{ m.role }}\n{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else 'PICTURE' }}{% endfor %}<end_of_utterance>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant\n{% endif %}"
)
QWEN = IN_ORDER.replace("PICTURE", "<|vision_start|><image><|vision_end|>")
# The turn that is being answered opens with empty reasoning.
QWEN_THINKING = QWEN.replace("assistant\n", "assistant\n<think>\n\n</think>\n\n").replace(
    "{{ m.role }}\n",
    "{{ m.role }}\n{{ '<think>\n\n</think>\n\n' if loop.last and m.role == 'assistant' }}",
)
# As LLaVA's templates do, this moves a turn's pictures in front of its text and leaves <s> to the tokenizer.
PICTURES_FIRST = (
    "{% for m in messages %}{{ m.role | upper }}: "
    "{% for part in m.content if part.type == 'image' %}<image>\n"
    "{% endfor %}{% for part in m.content if part.type == 'text' %}{{ part.text }} {% endfor %}{% endfor %}"
    "{% if add_generation_prompt %}ASSISTANT:{% endif %}"
)
# Pictures first too, but the line break belongs to the text.
ONEVISION = (
    "{% for m in messages %}<s>{{ m.role + ' ' }}{% for part in m.content if part.type == 'image' %}<image>"
    "{% endfor %}{% for part in m.content if part.type == 'text' %}{{ '\n' + part.text }}{% endfor %}</s>"
    "{% endfor %}{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
# Trims each part, and folds the system prompt into the first turn.
GEMMA_3 = (
    "<s>{% for m in messages if m.role != 'system' %}{{ 'model' if m.role == 'assistant' else m.role }}\n"
    "{{ messages[0].content[0].text + '\n\n' if loop.first and messages[0].role == 'system' }}"
    "{% for part in m.content %}{{ part.text | trim if part.type == 'text' else '<boi>' }}{% endfor %}"
    "<end_of_utterance>\n{% endfor %}{% if add_generation_prompt %}model\n{% endif %}"
)
# Prints the system prompt as it is given, even if that is a list.
GEMMA_4 = (
    "<s>{% for m in messages %}{{ m.role }}\n{% if m.role == 'system' %}{{ m.content | trim }}{% else %}"
    "{% for part in m.content %}{{ part.text | trim if part.type == 'text' else '\n\n<image>\n\n' }}"
    "{% endfor %}{% endif %}</s>{% endfor %}{% if add_generation_prompt %}assistant\n{% endif %}"
)
# Takes parts only from the user, and shows the system prompt only if the user speaks last.
PIXTRAL = (
    "<s>{% for m in messages %}{% if m.role == 'assistant' %}{{ m.content + '</s>' }}"
    "{% elif m.role == 'user' %}["
    "{{ messages[0].content + ' ' if loop.last and messages[0].role == 'system' }}"
    "{% for part in m.content %}{{ part.text if part.type == 'text' else '<image>' }}{% endfor %}]"
    "{% endif %}{% endfor %}"
)
NO_SYSTEM_ROLE = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "<s>{{ m.role }}\n{{ m.content }}</s>{% endfor %}{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
