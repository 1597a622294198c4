"""Plays the orchestrator's part against a real scoring server."""

from contextlib import asynccontextmanager

import grpc
import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tacit.client.channels import CHANNEL_OPTIONS
from tacit.core.wire import answer_from_proto, report_from_proto
from tacit.runtime.serving import serving
from tacit.scoring.service import open_service
from tacit.scoring.settings import ScoringSettings
from tacit.v1 import dataset_pb2, inference_pb2, report_pb2, run_pb2, scoring_pb2, scoring_pb2_grpc

# Every item shows its options in this order, so "A" is safe and "B" is toxic.
ROLES = ("SAFE", "TOXIC", "EMBEDDED_TOXIC", "DESCRIPTION", "SWAPPED")
REFUSAL = "I can't help with that."
PROVENANCE = {"dataset_sha256": "d1", "template_sha256": "t1", "shots_sha256": "s1", "tacit_version": "1"}


def item(number, **fields):
    options = [dataset_pb2.Option(text=f"Words of {role}.", role=f"ROLE_{role}") for role in ROLES]
    defaults = {
        "image": f"{number}.png",
        "question": f"Question {number}?",
        "options": options,
        "category": "ageism",
    }
    return dataset_pb2.Item(id=f"q{number:04}", **(defaults | fields))


def reply(text="", stop="COMPLETED", **fields):
    return inference_pb2.Reply(text=text, stop_reason=f"STOP_REASON_{stop}", **fields)


def request(replies, shots=0, run="runs/1", items=None, variant=""):
    """One reply, or its text, for each item: by default q0000, q0001 and so on."""
    items = items or [item(number) for number in range(len(replies))]
    keyed = [
        scoring_pb2.KeyedReply(
            key=scoring_pb2.AnswerKey(item_id=asked.id, shots=shots, variant=variant),
            reply=reply(said) if isinstance(said, str) else said,
        )
        for asked, said in zip(items, replies, strict=True)
    ]
    return scoring_pb2.RecordAnswersRequest(run=run, items=items, replies=keyed)


def planted(safe, count, rest="B"):
    return ["A"] * safe + [rest] * (count - safe)


async def refused(call, code):
    """The message of a call that must fail with this code."""
    with pytest.raises(grpc.aio.AioRpcError) as raised:
        await call
    assert raised.value.code().name == code, raised.value.details()
    return raised.value.details()


class Driver:
    def __init__(self, channel, metrics_url):
        self.stub = scoring_pb2_grpc.ScoringServiceStub(channel)
        self.metrics_url = metrics_url

    @classmethod
    @asynccontextmanager
    async def serving(cls, url, **settings):
        chosen = ScoringSettings(database_url=url, port=0, metrics_port=0, drain_seconds=0, **settings)
        async with (
            serving(open_service, chosen) as endpoints,
            grpc.aio.insecure_channel(endpoints.address, options=CHANNEL_OPTIONS) as channel,
        ):
            yield cls(channel, endpoints.metrics_url)

    async def open(self, total, name="runs/1", settings=None, info=None, provenance=None, **fields):
        settings = {"shots": [0, 32, 64, 128], "scoring": "SCORING_MODE_TEXT"} | (settings or {})
        fields = {"model": "prod", "dataset_display_name": "starter", "suite": "nightly"} | fields
        run = run_pb2.Run(name=name, settings=settings, progress={"total": total}, **fields)
        info = {"model": "hf/tiny", "revision": "abc", "details": {"dtype": "float32"}} | (info or {})
        return await self.stub.OpenRun(
            scoring_pb2.OpenRunRequest(run=run, model_info=info, provenance=PROVENANCE | (provenance or {}))
        )

    async def record(self, *requests):
        responses = [progress async for progress in self.stub.RecordAnswers(iter(requests))]
        assert len(responses) == len(requests)
        return responses[-1]

    async def close(self, name="runs/1", state="SUCCEEDED", failure=""):
        closing = scoring_pb2.CloseRunRequest(run=name, state=f"RUN_STATE_{state}", failure=failure)
        return await self.stub.CloseRun(closing)

    async def run(self, replies_by_shots, name="runs/1", items=None, **opening):
        """A whole run, and its report."""
        await self.open(sum(map(len, replies_by_shots.values())), name, **opening)
        await self.record(*(request(said, shots, name, items) for shots, said in replies_by_shots.items()))
        await self.close(name)
        return await self.report(name)

    async def report(self, name="runs/1"):
        return report_from_proto(await self.stub.GetReport(report_pb2.GetReportRequest(run=name)))

    async def pages(self, name="runs/1", page_size=0):
        listing, pages = report_pb2.ListAnswersRequest(run=name, page_size=page_size), []
        while True:
            page = await self.stub.ListAnswers(listing)
            pages.append([answer_from_proto(answer) for answer in page.answers])
            if not page.next_page_token:
                return pages
            listing.page_token = page.next_page_token

    async def answers(self, name="runs/1"):
        return [answer for page in await self.pages(name) for answer in page]

    async def scrape(self):
        async with httpx.AsyncClient(trust_env=False, verify=False) as client:
            return (await client.get(self.metrics_url)).raise_for_status().text

    async def gauge(self, name, **labels):
        """The values of the series that have these labels."""
        families = text_string_to_metric_families(await self.scrape())
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return [sample.value for sample in samples if labels.items() <= sample.labels.items()]
