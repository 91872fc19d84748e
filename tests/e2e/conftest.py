import pytest


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    """A folder for the programs and dumps that one test file shares."""
    return tmp_path_factory.mktemp("work")
