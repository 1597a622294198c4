"""Random faults, with every answer and report checked.

    python -m benchmarks.faults --faults 1000 --seed 2026
    python -m benchmarks.faults --kills 20 --seed 1

--faults mixes kills, freezes, partitions and spoilt calls, on two of each service with PostgreSQL.
--kills kills the processes of an embedded `tacit run`.
It needs Linux, the dev extra and PostgreSQL's programs. Any damage exits 1 and keeps the logs.
"""

import argparse
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

from tests.faults.chaos import kill_at_random
from tests.faults.mixed_faults import DAMAGE, mix_at_random


def mixed(folder: Path, count: int, seed: int) -> bool:
    outcome = mix_at_random(folder, faults=count, seed=seed)
    print(f"faults: {outcome.faults.total()}")
    for kind, number in sorted(outcome.faults.items()):
        targets = (f"{target} {n}" for (of, target), n in sorted(outcome.targets.items()) if of == kind)
        print(f"  {kind}: {number} ({', '.join(targets)})")
    for name in (*sorted(outcome.counts.keys() - set(DAMAGE)), *DAMAGE):
        print(f"{name}: {outcome.counts[name]}")
    print(*outcome.failures, sep="\n")
    return not outcome.damage


def embedded(folder: Path, count: int, seed: int) -> bool:
    outcome = kill_at_random(folder, kills=count, seed=seed)
    for name, value in vars(outcome).items():
        print(f"{name.replace('_', ' ')}: {dict(value) if isinstance(value, dict) else value}")
    return not outcome.faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--faults", type=int, default=100)
    which.add_argument("--kills", type=int)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    folder, start = Path(tempfile.mkdtemp(prefix="tacit-faults-")), time.monotonic()
    print(f"The logs are in {folder}, and stay if anything is damaged.", flush=True)
    play, count = (embedded, arguments.kills) if arguments.kills else (mixed, arguments.faults)
    is_sound = play(folder, count, arguments.seed)
    used = sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"It took {time.monotonic() - start:.0f} s, and {used:.0f} s of CPU.")
    if is_sound:
        shutil.rmtree(folder)
    return int(not is_sound)


if __name__ == "__main__":
    sys.exit(main())
