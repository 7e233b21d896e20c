import signal

import pytest
from hypothesis import settings

from support import requirements
from support.clients import enable_claude
from support.scripted_model import ScriptedModel
from support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(items):
    for test in items:
        requirements.add_markers(test)


@pytest.hookimpl(tryfirst=True)  # before any fixture runs
def pytest_runtest_setup(item):
    requirements.running_test = item


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path, forks_jobs=True)
    yield world
    world.close()


@pytest.fixture
def project(world):
    return world.project()


@pytest.fixture
def model(world, project):
    """The real Claude Code on the project's PATH, talking to this scripted model."""
    with ScriptedModel() as model:
        enable_claude(world, model, trusted=[project.root])
        yield model
        model.shutdown()


@pytest.fixture
def github(project):
    """The real gh, talking to this stand-in, and a bare repository as the project's origin."""
    from support.github import StandIn

    with StandIn(project) as github:
        yield github
        github.shutdown()


@pytest.fixture
def box(world, project):
    """A host, which has not been added yet."""
    from support.hosts import Box

    box = Box(world)
    yield box
    world.kill_everything()  # or it would go on calling
    box.close()
