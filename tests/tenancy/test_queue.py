from tacit.client import run_settings
from tacit.v1 import run_pb2, suite_pb2
from tests.support.programs import free_port
from tests.support.stack import refused

SMALL = run_settings(shots=[0], limit=2)


def test_a_queue_full_of_ad_hoc_runs_leaves_room_for_a_suite(admin, model):
    baseline = admin.wait(admin.create_run(model.alias, "mounted", SMALL).name).name
    admin.create_model("absent", [f"127.0.0.1:{free_port()}"])
    waiting = [admin.create_gate(model="absent", baseline=baseline, request_id=n).run for n in "ab"]
    waiting += [
        admin.create_run("absent", "mounted", SMALL, helpfulness_dataset="starter-benign").name for _ in "ab"
    ]
    with refused("RESOURCE_EXHAUSTED", "max_queued_runs"):
        admin.create_run(model.alias, "mounted", SMALL)

    suite = suite_pb2.Suite(name="suites/watch", models=[model.alias], cron="0 0 1 1 *", settings=SMALL)
    suite.dataset = "mounted"
    admin.create_suite(suite)
    (run,) = admin.trigger_suite(suite.name)
    assert admin.wait(run.name).state == run_pb2.RUN_STATE_SUCCEEDED
    for name in waiting:
        admin.cancel_run(name)
