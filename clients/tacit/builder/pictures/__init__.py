"""Stage 3: where pictures come from, and what is done to them."""
