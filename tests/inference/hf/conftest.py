from functools import cache

import pytest


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a family's tiny checkpoint."""
    from tests.inference.hf.tiny import save_tiny

    @cache
    def folder(family):
        path = tmp_path_factory.mktemp(family)
        save_tiny(family, path)
        return path

    return folder
