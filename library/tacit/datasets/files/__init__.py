"""Records from files as people save them."""
