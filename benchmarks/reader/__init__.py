"""How often the reader of replies is right, on replies that other people published."""
