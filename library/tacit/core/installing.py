"""What messages say to install. Tacit's own name is on no package index, so no command may ask for it."""

import re
import shlex
import sys
from importlib.metadata import requires

UPGRADE = "upgrade Tacit (use newer images, or in its clone: git pull && pip install -e .)"


def install_advice(extra: str) -> str:
    """The command that adds an extra's own packages to this environment, however Tacit came into it."""
    wanted = re.compile(rf"(.+?) *; *extra == ['\"]{extra}['\"]")
    packages = [found[1] for line in requires("tacit-eval") or [] if (found := wanted.fullmatch(line))]
    if not packages:
        # An editable install keeps the metadata of the day it was made.
        return f"in Tacit's clone, run: pip install -e '.[{extra}]'"
    command = shlex.join([sys.executable, "-m", "pip", "install", *packages])
    return f"add the {extra} extra (to an image, in a RUN step as root) with: {command}"
