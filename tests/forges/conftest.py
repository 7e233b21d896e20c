import pytest

from support.gitea import Gitea, serving
from support.waiting import until


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("gitea")) as server:
        yield server


@pytest.fixture
def gitea(project, gitea_server, tmp_path_factory):
    found = landing_on(Gitea(project, *gitea_server, tmp_path_factory.mktemp("shop").name))
    until(lambda: not found.call("GET", "")["empty"])  # it notices a first push a moment later
    return found


@pytest.fixture(params=["github", "gitea"])
def forge(request):
    found = request.getfixturevalue(request.param)
    return found if request.param == "gitea" else landing_on(found)


def landing_on(forge):
    forge.project.configure(land="pr", **forge.settings)
    forge.project.git("push", "-q", "origin", "main")
    return forge
