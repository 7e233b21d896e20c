"""Each mistake gets one clear message, and leaves nothing half made."""

import os
import signal
import sys

import psutil
import pytest

from support.project import Folder
from support.waiting import until


def assert_untouched(project):
    assert project.branches() == ["main"] and project.json("list", "--all") == []
    assert not list(project.root.glob(".claude/worktrees/*")) and not list(
        project.root.glob(".git/worktrees/*")
    )


@pytest.mark.quick
def test_outside_a_repository(world):
    assert "not in a git repository" in Folder(world, world.home).refuses("new", "login")


@pytest.mark.quick
def test_before_the_first_commit(world):
    empty = Folder(world, world.bin)
    empty.git("init", "-q")
    assert "no commits yet" in empty.refuses("new", "login")


@pytest.mark.parametrize(
    "name", ["", "two words", "a..b", "x.lock", "a~b", "a/", "\x1b[2J", "\udcff", "n" * 201]
)
def test_an_unusable_name(project, name):
    assert "name" in project.refuses("new", name)
    assert_untouched(project)


@pytest.mark.quick
def test_a_name_that_is_taken(project):
    login = project.new("login", {"form.py": "v1\n"})
    assert "is taken" in project.refuses("new", "login")
    assert login.read("form.py") == "v1\n"


@pytest.mark.parametrize("missing", ["tmux", "claude"])
def test_a_program_that_is_not_installed(project, model, world, missing):
    (world.bin / missing).unlink()
    assert f"{missing} is not installed" in project.refuses(
        "spawn", "login", "A task", env={"PATH": str(world.bin)}
    )
    assert_untouched(project)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "does not exist"),
        (b" \n", "empty"),
        (b"\xff", "UTF-8"),
        (b"a\0", "NUL"),
        (b"x" * 100_001, "limit"),
    ],
    ids=["missing", "empty", "binary", "nul", "long"],
)
def test_an_unusable_prompt_file(project, model, world, content, said):
    if content:
        (world.root / "task").write_bytes(content)
    assert said in project.refuses("spawn", "login", "--prompt-file", world.root / "task")
    assert_untouched(project)


def test_agent_arguments_that_would_undo_the_guard(project, model):
    assert "--settings" in project.refuses("spawn", "login", "--", "--settings=mine.json")
    assert_untouched(project)


def interrupt_when(marker, process):
    until(lambda: marker.exists() and marker.read_text())
    os.killpg(process.pid, signal.SIGINT)
    _, error = process.communicate()
    assert process.returncode == 130 and "interrupted" in error and "Traceback" not in error
    child = int(marker.read_text())
    marker.unlink()
    until(lambda: not psutil.pid_exists(child) or psutil.Process(child).status() == "zombie")


@pytest.fixture
def hang(world):
    """A script that hangs in a child process, until the file `go` exists."""
    marker = world.root / "pid"
    return marker, f"test -f {world.root}/go || {{ sleep 300 & echo $! > {marker}; wait; }}"


_TOLD_TO_END_IN_A_FINALISER = """
import signal, time, weakref
from woodlot.system.signals import interrupt_on_termination
interrupt_on_termination()
try:
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    time.sleep(20)
except KeyboardInterrupt:
    print("ended")
"""


def test_a_signal_that_meets_a_finaliser_still_ends_the_process(world):
    assert world.run(sys.executable, "-c", _TOLD_TO_END_IN_A_FINALISER).stdout == "ended\n"


def test_ctrl_c_during_checkout_leaves_nothing(project, world):
    project.commit({".gitattributes": "README.md filter=slow\n"})
    project.git("config", "filter.slow.smudge", f"echo $$ > {world.root}/pid; exec sleep 300")
    interrupt_when(world.root / "pid", project.start("new", "login"))
    assert_untouched(project)


def test_ctrl_c_during_set_up_ends_its_children_and_the_same_command_finishes(project, world, hang):
    project.configure(setup_script=hang[1])
    interrupt_when(hang[0], project.start("new", "login"))
    assert project.json("show", "login")["next"] == "woodlot advance login"
    (world.root / "go").touch()
    assert project.new("login").phase == "implementing"


def test_ctrl_c_during_the_checks_of_ready_and_merge_changes_nothing(project, world, hang):
    project.configure(validation_command=hang[1], baseline_command="")
    login = project.new("login", {"form.py": "v1\n"})
    interrupt_when(hang[0], login.start("ready"))
    assert (login.phase, login.read("form.py")) == ("implementing", "v1\n")

    (world.root / "go").touch()
    login.woodlot("ready")
    login.approve()
    (world.root / "go").unlink()
    before = project.commit({"other.py": "x\n"})
    interrupt_when(hang[0], login.start("merge"))
    assert (login.show()["state"], project.git("rev-parse", "main")) == ("approved", before)
    assert "trial" not in project.git("worktree", "list")
