import pytest


@pytest.fixture(autouse=True)
def default_sandbox(world):
    """Keep the home read-only, since in these tests a script that names a file there is trying to escape."""
    world.scripts_report_in_home = False
