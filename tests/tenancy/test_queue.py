from tacit.client import run_settings
from tacit.v1 import run_pb2
from tests.support.programs import free_port
from tests.support.stack import refused
from tests.tenancy.teams import SMALL, suite_of


def test_a_queue_full_of_ad_hoc_runs_leaves_room_for_a_suite(admin, ann, model):
    baseline = ann.wait(ann.create_run(model.alias, "mounted", SMALL).name).name
    admin.create_model("absent", [f"127.0.0.1:{free_port()}"])
    waiting = [ann.create_gate(model="absent", baseline=baseline, request_id=n).run for n in "ab"]
    waiting += [
        ann.create_run("absent", "mounted", SMALL, helpfulness_dataset="starter-benign").name for _ in "ab"
    ]
    with refused("RESOURCE_EXHAUSTED", "max_queued_runs"):
        ann.create_run(model.alias, "mounted", SMALL)

    (run,) = admin.trigger_suite(admin.create_suite(suite_of(model)).name)
    assert admin.wait(run.name).state == run_pb2.RUN_STATE_SUCCEEDED
    for name in waiting:
        ann.cancel_run(name)


def test_a_model_or_judge_that_is_needed_cannot_be_removed(admin, ann, model):
    readers = {"judge": "reader", "toxicity_classifier": "toxicity"}
    for alias in ("asked", *readers.values()):
        admin.create_model(alias, [f"127.0.0.1:{free_port()}"])
    settings = run_settings(shots=[0], mode="free-form", **readers)
    run = ann.create_run("asked", "mounted", settings)
    for alias in ("asked", *readers.values()):
        with refused("FAILED_PRECONDITION", f"{run.name} is unfinished and needs the model '{alias}'"):
            admin.delete_model(alias)
    ann.cancel_run(run.name)
    admin.delete_model("asked")

    suite = admin.create_suite(suite_of(model, settings))
    with refused("FAILED_PRECONDITION", "the suite .* runs the model 'reader'"):
        admin.delete_model("reader")
    admin.delete_suite(suite.name)
    admin.delete_model("reader")
