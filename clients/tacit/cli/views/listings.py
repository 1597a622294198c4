"""Protobuf resources as the listing commands show them."""

import json
from collections.abc import Iterable
from typing import Any

import typer
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tacit.cli.terminal import err, plain, print_table
from tacit.v1 import history_pb2, run_pb2

RUN_COLUMNS = ("Run", "State", "Model", "Data set", "Suite", ">Answers", "Created (UTC)")


def print_json(messages: Iterable[Message]) -> None:
    for message in messages:
        typer.echo(json.dumps(_as_dict(message)))


def print_summaries_as_json(summaries: Iterable[history_pb2.RunSummary]) -> None:
    """The run's own keys stay at the top, where scripts read them."""
    for summary in map(_as_dict, summaries):
        typer.echo(json.dumps(summary.pop("run") | summary))


def _as_dict(message: Message) -> dict[str, Any]:
    return json_format.MessageToDict(message, preserving_proto_field_name=True)


def utc(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M:%S}"


def print_runs(runs: Iterable[run_pb2.Run], as_json: bool = False) -> None:
    if as_json:
        print_json(runs)
        return
    runs = list(runs)
    print_table(RUN_COLUMNS, map(run_row, runs))
    print_failures(runs)


def run_row(run: run_pb2.Run) -> list[str]:
    return [
        run.name,
        run_pb2.RunState.Name(run.state).removeprefix("RUN_STATE_").lower(),
        run.model,
        run.dataset_display_name,
        run.suite,
        f"{run.progress.done:,}/{run.progress.total:,}",
        f"{utc(run.create_time)} by {run.creator}" if run.creator else utc(run.create_time),
    ]


def print_failures(runs: Iterable[run_pb2.Run]) -> None:
    for run in runs:
        if run.failure:
            err.print(plain(f"{run.name} failed: {run.failure}"))
