import pytest

from support.gitea import Gitea, serving


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(project, gitea_server, tmp_path_factory):
    return landing_on(Gitea(project, *gitea_server, tmp_path_factory.mktemp("shop").name))


@pytest.fixture(params=["github", "gitea"])
def forge(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "gitea" else landing_on(found)


def landing_on(forge):
    forge.project.configure(land="pr", **forge.settings)
    forge.project.git("push", "-q", "origin", "main")
    return forge
