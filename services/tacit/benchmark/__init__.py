"""Items, loaders, pictures, prompts, shots and the starter set."""
