"""The fixtures that tests of every package share. The helpers behind them are in support/."""

import gc
import os
import signal

import pytest
from hypothesis import settings

from support import requirements
from support.clients import enable_claude
from support.hosts import Controller, Host
from support.macos import install_as_macos, use_as_macos
from support.scripted_model import ScriptedModel
from support.thorough import THOROUGH
from support.world import World

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)  # before -m selects by marker
def pytest_collection_modifyitems(config, items):
    for test in items:
        requirements.add_markers(test)
    if not THOROUGH:
        long_stories = [test for test in items if test.get_closest_marker("thorough")]
        config.hook.pytest_deselected(items=long_stories)
        items[:] = [test for test in items if not test.get_closest_marker("thorough")]


def pytest_collection_finish():
    gc.freeze()  # the imported modules and collected tests live to the end, and need not be scanned again


@pytest.hookimpl(tryfirst=True)  # before any fixture runs
def pytest_runtest_setup(item):
    requirements.running_test = item
    requirements.skip_unless_installed(item)


@pytest.fixture
def forks_jobs():
    """Whether jobs, monitors and a host's commands are forked, and commands share a process. See `World`."""
    return not THOROUGH


@pytest.fixture
def world(request, tmp_path, forks_jobs):
    world = World(tmp_path, forks_jobs=forks_jobs)
    if os.environ.get("WOODLOT_TEST_AS_MACOS"):
        use_as_macos(world, request.getfixturevalue("macos_install"))
    yield world
    world.close()


@pytest.fixture
def project(world):
    return world.project()


@pytest.fixture
def library(project, world):
    """A repository that the project has as its submodule `lib`."""
    library = world.project("library", {"version": "1\n"})
    project.git("submodule", "add", library.root, "lib")
    project.git("commit", "-qm", "Add the library")
    return library


@pytest.fixture(scope="session")
def macos_install(tmp_path_factory):
    return install_as_macos(tmp_path_factory.mktemp("macos"))


@pytest.fixture
def as_macos(world, macos_install):
    """Make the world's woodlot run its code for macOS."""
    use_as_macos(world, macos_install)


@pytest.fixture
def model(world, project):
    """A scripted model, and the real Claude Code on the project's PATH, set up to talk to it."""
    with ScriptedModel() as model:
        enable_claude(world, model, trusted=[project.root])
        yield model
        model.shutdown()


@pytest.fixture
def github(project):
    """A fake GitHub that the real gh talks to. The project's origin is a bare repository."""
    from support.github import FakeGitHub  # graphql is slow to import

    with FakeGitHub(project) as github:
        yield github
        github.shutdown()


@pytest.fixture
def host(world, project):
    """A machine that ssh knows as "box". It has not been added to woodlot's hosts."""
    host = Host(world)
    yield host
    world.kill_everything()  # first, or woodlot would go on calling the host
    host.close()


@pytest.fixture
def controller(project, host):
    """The project, with the host added and a custom agent configured."""
    controller = Controller(project, host)
    controller.add_host()
    controller.configure()
    return controller
