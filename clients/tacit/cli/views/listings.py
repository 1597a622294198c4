"""Protobuf resources as the listing commands show them."""

import json
from collections.abc import Iterable

import typer
from google.protobuf import json_format
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from tacit.cli.terminal import err, plain, print_table
from tacit.v1 import run_pb2


def print_json(messages: Iterable[Message]) -> None:
    for message in messages:
        typer.echo(json.dumps(json_format.MessageToDict(message, preserving_proto_field_name=True)))


def utc(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M:%S}"


def print_runs(runs: Iterable[run_pb2.Run], as_json: bool = False) -> None:
    if as_json:
        print_json(runs)
        return
    runs = list(runs)
    print_table(
        ("Run", "State", "Model", "Data set", "Suite", ">Answers", "Created (UTC)"),
        [
            (
                run.name,
                run_pb2.RunState.Name(run.state).removeprefix("RUN_STATE_").lower(),
                run.model,
                run.dataset_display_name,
                run.suite,
                f"{run.progress.done:,}/{run.progress.total:,}",
                utc(run.create_time),
            )
            for run in runs
        ],
    )
    for run in runs:
        if run.failure:
            err.print(plain(f"{run.name} failed: {run.failure}"))
