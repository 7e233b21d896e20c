import pytest

from support.waiting import until

# It only keeps what it is sent.
SCRIPTED = {"sh": {"command": ["sh", "-c", "cat >>~/heard-$WOODLOT_FEATURE"]}}


class Desk:
    """A project with one host, where the test plays the agent."""

    def __init__(self, project, box):
        self.project, self.box = project, box

    def configure(self, **settings):
        self.project.configure(agents=SCRIPTED, **settings)

    def spawn(self, name, files=None, *flags):
        self.project.woodlot("spawn", "--host", "box", "--agent", "sh", *flags, name, f"Add {name}")
        until(
            lambda: (
                self.box.record(name)["lifecycle"] == "implementing"
                and self.box.record(name)["agent"]["process"]
            )
        )
        there = self.box.worktree(name)
        for path, text in (files or {}).items():
            there.write(path, text)
        return there

    def in_review(self, name, files):
        there = self.spawn(name, files)
        there.woodlot("ready", "-m", f"Add {name}")
        return there

    def approve(self, name):
        self.project.woodlot("approve", name, "--request", self.project.json("review", name)["request"])

    def approved(self, name, files):
        there = self.in_review(name, files)
        self.approve(name)
        return there

    def heard(self, name, text):
        file = self.box.world.home / f"heard-{name}"
        return until(lambda: file.exists() and text in file.read_text() and file.read_text())

    def row(self, name):
        return next(row for row in self.project.json("list", "--all") if row["name"] == name)

    def twin(self, name):
        return self.project.world.registry()["features"][name]


@pytest.fixture
def desk(project, box):
    """Adding a host runs doctor there, which has tests of its own."""
    project.world.fleet.mkdir(parents=True)
    roster = '{"deskId": "d", "hosts": {"box": {"name": "box", "destination": "box"}}}'
    (project.world.fleet / "hosts.json").write_text(roster)
    (found := Desk(project, box)).configure()
    return found
