generation:
  attempts: 6
  max_new_tokens: 36
questions:
  rounds: 2
  per_key_word: 1
  new_key_words: 1
