"""The three services against a model that answers at once."""
