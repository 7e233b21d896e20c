import pytest


@pytest.fixture(autouse=True)
def default_sandbox(world):
    """Here a script that names a file in the home is trying to get out."""
    world.scripts_report_in_home = False
