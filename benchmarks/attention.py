"""Attention over the shots: torch's flash kernel for CPUs, beside plain matrix products in tiles.

python -m benchmarks.attention [--dtype bfloat16]
"""

import argparse
import timeit
from functools import partial

import torch
from torch import Tensor

# SmolVLM-256M's key heads, and the rows that one picture's questions bring to one block of shots.
HEADS, QUERIES, KEYS, WIDTH = 3, 1_024, 1_024, 64


def in_tiles(rows: int, query: Tensor, key: Tensor, value: Tensor) -> list[Tensor]:
    """Without the log-sum-exp that the fast path also needs, which favours it."""
    return [(tile @ key.mT).softmax(-1) @ value for tile in query.split(rows, dim=-2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16"])
    dtype = getattr(torch, parser.parse_args().dtype)
    inputs = [torch.randn(1, HEADS, length, WIDTH, dtype=dtype) for length in (QUERIES, KEYS, KEYS)]
    ways = {"flash": partial(torch.ops.aten._scaled_dot_product_flash_attention_for_cpu, *inputs)}
    ways |= {f"tiles of {rows} rows": partial(in_tiles, rows, *inputs) for rows in (32, 64, 128, 256, 512)}
    with torch.inference_mode():
        seconds = {name: min(timeit.repeat(way, number=5, repeat=20)) / 5 for name, way in ways.items()}
    for name, took in seconds.items():
        rate = 4 * HEADS * QUERIES * KEYS * WIDTH / took / 1e9
        print(f"{name}: {rate:.0f} GFLOP/s, {seconds['flash'] / took:.2f} of the flash kernel's")


if __name__ == "__main__":
    main()
