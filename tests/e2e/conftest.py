import os

import pytest

import harness
import oracle

# Some systems set it for every login, and no test may reach the network.
os.environ.pop("DEBUGINFOD_URLS", None)
# Nor may one write into the real home.
os.environ["COREHEAP_CACHE_SIZE"] = "0"


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    """A folder for the programs and dumps that one test file shares."""
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="module")
def oracle_so(workdir):
    return oracle.build(workdir)


@pytest.fixture(scope="module")
def churn(workdir):
    return harness.build("churn.c", workdir / "churn")
