import pytest

from support.requirements import SANDBOX, find_or_skip


@pytest.fixture(autouse=True)
def default_sandbox(world):
    """Keep the home read-only, since in these tests a script that names a file there is trying to escape."""
    find_or_skip(SANDBOX)
    world.scripts_report_in_home = False
