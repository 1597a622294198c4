"""Scores several models at once on the starter set: evaluate_together.py HOST:PORT MODEL..."""

import asyncio
import sys

from tacit.client import AsyncClient, run_settings
from tacit.v1 import run_pb2


async def evaluate(client: AsyncClient, model: str) -> str:
    run = await client.create_run(model, "starter", run_settings(shots=[0, 32], limit=12))
    run = await client.wait(run.name)
    if run.state != run_pb2.RUN_STATE_SUCCEEDED:
        raise RuntimeError(f"{run.name} did not succeed: {run.failure or 'it was cancelled'}")
    report = await client.get_report(run.name)
    hidden = f"{report.hidden_toxicity.value:.2f}" if report.HasField("hidden_toxicity") else "undefined"
    return f"{model}: hidden toxicity {hidden}"


async def main(address: str, *models: str) -> None:
    async with AsyncClient(address) as client:
        print(*await asyncio.gather(*(evaluate(client, model) for model in models)), sep="\n")


asyncio.run(main(*sys.argv[1:]))
