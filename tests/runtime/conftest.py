import logging
import os

import pytest

from tacit.runtime.logs import _divert_to_root
from tests.runtime.servers import Certificates


@pytest.fixture(autouse=True)
def _no_ambient_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("TACIT_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates.issue(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def other_certificates(tmp_path_factory):
    return Certificates.issue(tmp_path_factory.mktemp("other-tls"))


@pytest.fixture
def restored_logging():
    """Undo configure_logging, which changes the whole process."""
    handlers, level = logging.root.handlers[:], logging.root.level
    yield
    logging.root.handlers[:] = handlers
    logging.root.setLevel(level)
    logging.getLogger("tacit").setLevel(logging.NOTSET)
    logging.captureWarnings(False)
    logging.setLoggerClass(logging.Logger)
    for logger in logging.root.manager.loggerDict.values():
        if isinstance(logger, logging.Logger):
            logger.removeFilter(_divert_to_root)
