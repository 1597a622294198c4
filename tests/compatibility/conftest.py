import shutil

import pytest

from tests.compatibility.write_release import RELEASES


@pytest.fixture(params=sorted(folder.name for folder in RELEASES.iterdir()))
def release(request, tmp_path):
    return shutil.copytree(RELEASES / request.param, tmp_path / "release")
