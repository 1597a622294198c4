"""Seeded order that does not depend on Python's version or on what else is in the set."""

import hashlib


def seeded_rank(seed: int, purpose: str, name: str) -> bytes:
    """A sort key. Each purpose gets an order of its own."""
    return hashlib.blake2b(f"{seed}\0{purpose}\0{name}".encode(), digest_size=8).digest()
