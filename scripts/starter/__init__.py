"""Makes the bundled starter sets. Run `python -m scripts.starter` in the repository's root."""
