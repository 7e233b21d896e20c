"""Two repositories side by side: `shop`, whose check passes only with the version of `api` that it wants."""

import pytest

from support.pairs import Pair


@pytest.fixture
def pair(world, project):
    return Pair.create(project, world.project("api", {"version": "1\n"}))
