from tacit.client import Client, Credentials, run_settings
from tacit.v1 import suite_pb2

PER_RUN, PER_DAY = 30_000, 50_000
SMALL = run_settings(shots=[0], limit=2)
TEAMS = [f"team_{number}" for number in range(30)]


def token(name):
    return f"secret-of-{name:-<12}"


def credentials(name):
    return Credentials(token=token(name))


TOKENS = ",".join(
    [
        f"admin:ops:{token('ops')}",
        f"submitter:{token('unnamed')}",
        *(f"submitter:{name}:{token(name)}" for name in TEAMS),
    ]
)


class Team(Client):
    def __init__(self, stack, name):
        super().__init__(stack.orchestrator.address, credentials(name))
        self.name = name


def suite_of(model, settings=SMALL):
    return suite_pb2.Suite(
        name=f"suites/{model.alias}",
        models=[model.alias],
        dataset="mounted",
        cron="0 0 1 1 *",
        settings=settings,
    )
