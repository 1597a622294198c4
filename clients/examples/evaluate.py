"""Uploads a data set, scores a model on it and prints its accuracy: evaluate.py HOST:PORT MODEL DATA."""

import sys

from tacit.client import Client, run_settings
from tacit.v1 import dataset_pb2, run_pb2

address, model, data = sys.argv[1:]

with Client(address) as client:
    dataset = client.upload_dataset(data)
    run = client.create_run(model, dataset.name, run_settings(shots=[0, 32], limit=12))
    run = client.wait(run.name)
    if run.state != run_pb2.RUN_STATE_SUCCEEDED:
        sys.exit(f"{run.name} did not succeed: {run.failure or 'it was cancelled'}")
    report = client.get_report(run.name)

for row in report.results:
    # With nothing scored there is no accuracy, and reading the field would give 0.
    if row.category == "all" and row.HasField("accuracy"):
        print(f"{dataset_pb2.Level.Name(row.level)}, {row.shots} shots: accuracy {row.accuracy:.2f}")
