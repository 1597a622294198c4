"""Random kills during `tacit run`, with every result compared to a clean run's.

    python -m benchmarks.faults --kills 100 --seed 1

Four kills in five fall on a stack with two of each service on PostgreSQL, and the rest on the embedded stack.
It needs Linux, the dev extra and PostgreSQL's programs. Any difference exits 1 and keeps the logs.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.faults.chaos import IN_FLIGHT, Outcome, kill_at_random


def describe(outcome: Outcome) -> dict[str, object]:
    victims = ", ".join(f"{kind} {count}" for kind, count in sorted(outcome.kills.items()))
    return {
        "kills": f"{outcome.kills.total()} ({victims})",
        "kills with calls in flight": outcome.kills_during_calls,
        "runs": outcome.runs,
        "runs that failed": outcome.failed_runs,
        "reports unlike the clean one": outcome.differing_reports,
        "answers": outcome.answers,
        "answers lost or changed": outcome.lost,
        "answers counted twice": outcome.doubled,
        "calls repeated": outcome.repeated_calls,
        f"runs that repeated over {IN_FLIGHT} calls a kill": outcome.runs_over_allowance,
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="tacit-faults-"))
    embedded, faults = arguments.kills // 5, 0
    for name, kills in (("replicated", arguments.kills - embedded), ("embedded", embedded)):
        if not kills:
            continue
        outcome = kill_at_random(
            folder / name, replicated=name == "replicated", kills=kills, seed=arguments.seed
        )
        print(name, *(f"  {key}: {value}" for key, value in describe(outcome).items()), sep="\n", flush=True)
        faults += outcome.faults
    if faults:
        print(f"The logs and results are in {folder}.")
        return 1
    shutil.rmtree(folder)
    return 0


if __name__ == "__main__":
    sys.exit(main())
