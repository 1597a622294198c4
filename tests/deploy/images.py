"""What the Dockerfile puts into each image."""

import re

from tests.support.programs import REPOSITORY

_DOCKERFILE = (REPOSITORY / "deploy/Dockerfile").read_text()
STAGES = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", _DOCKERFILE, re.MULTILINE | re.DOTALL))


def extras_of(target: str) -> set[str]:
    builder = STAGES[re.search(r"--from=(\S+)", STAGES[target])[1]]
    return set(re.findall(r"--extra (\w+)", builder))
