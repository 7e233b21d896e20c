"""Fixtures for a project that lands its features through pull requests."""

import pytest

from support.gitea import Gitea, running_gitea
from support.waiting import until


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    """The URL of a real Gitea, and its users' tokens."""
    with running_gitea(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(project, gitea_server, tmp_path_factory):
    """A repository of the test's own on that Gitea, as the project's origin."""
    url, tokens = gitea_server
    unused_name = tmp_path_factory.mktemp("shop").name
    gitea = Gitea(project, url, tokens, unused_name)
    _land_by_pull_request(gitea)
    until(lambda: not gitea.call("GET", "")["empty"])  # Gitea notices a first push a moment later
    return gitea


@pytest.fixture(params=["github", "gitea"])
def forge(request):
    """Each forge in turn."""
    forge = request.getfixturevalue(request.param)
    if request.param == "github":
        _land_by_pull_request(forge)
    return forge


def _land_by_pull_request(forge):
    """Configure the project to open pull requests on this forge, and push that to its main branch."""
    forge.project.configure(land="pr", **forge.settings)
    forge.project.git("push", "-q", "origin", "main")
