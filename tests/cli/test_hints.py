"""Every command that a message or the manual names exists, and a hint works when it is typed."""

import ast
import re
import shlex
import shutil
from contextlib import contextmanager

import click
import pytest

from support.thorough import THOROUGH
from support.waiting import until
from support.world import CHECKOUT
from woodlot.cli.main import woodlot

SLEEPER = {"command": ["sh", "-c", "sleep 600", "{prompt}"]}
AGENTS = {"sh": SLEEPER, "claude": SLEEPER}
IN_TEXT = re.compile(r"`woodlot ([a-z][^`]*)`")


def spelt_out(node):
    """With X for whatever is filled in."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(spelt_out, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "X"


def named_in_the_source():
    for file in (CHECKOUT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                yield from IN_TEXT.findall(spelt_out(node))
            if (
                isinstance(node, ast.keyword)
                and node.arg == "hint"
                and spelt_out(node.value).startswith("woodlot ")
            ):
                yield spelt_out(node.value).removeprefix("woodlot ")
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func) in ("command", "names.command")
                and node.args[1:]
            ):
                yield " ".join(map(spelt_out, node.args))


def is_wrong(line):
    command, words = woodlot, line.partition(" -- ")[0].split()
    while isinstance(command, click.Group) and words and words[0][0].islower():
        if (command := command.get_command(click.Context(command), words.pop(0))) is None:
            return True
    flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    known = command is woodlot or set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= flags | {
        "--help"
    }
    return not known


def test_each_named_command_exists():
    manual = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    lines = {*named_in_the_source(), *(line for page in manual for line in IN_TEXT.findall(page.read_text()))}
    assert len(lines) > 100 and sorted(filter(is_wrong, lines)) == []
    assert is_wrong("merge X --force") and is_wrong("land X") and is_wrong("host drop X")


def commands_in(hint):
    """The commands that a hint offers. In a sentence they stand between backticks."""
    if hint.startswith(("woodlot ", "git ")):
        return [hint]
    return re.findall(r"`((?:woodlot|git) [^`]*)`", hint)


def hinted(error):
    return commands_in(error.rpartition("hint: ")[2].strip())


def type_in(project, line):
    """As a person would, who fills in what is written in capitals."""
    line = re.sub(r"\b(FEEDBACK|TEXT|QUESTION)\b", "Words", line)
    line = re.sub(r"\bBRANCH\b", "main", line)
    line = re.sub(r"\bNAME\b", "another", line)
    words = shlex.split(line)
    return project.world.run(*words, cwd=project.root, code=None)


@pytest.mark.parametrize(
    "mishap",
    ["branch -m renamed", "switch -c mine", "switch --detach"],
)
def test_the_hint_for_a_worktree_off_its_branch_leads_to_a_review_of_all_its_work(project, mishap):
    login = project.new("login")
    login.git(*mishap.split())
    login.commit({"form.py": "v1\n"})

    [step] = hinted(login.refuses("ready"))
    assert type_in(project, step).returncode == 0

    login.woodlot("ready", "-m", "Add a form")
    assert login.shown_files() == ["form.py"]


@pytest.mark.parametrize("cleaned", [False, True])
def test_the_hint_for_a_task_that_comes_after_lost_work_brings_that_work_back(project, cleaned):
    project.configure(agents=AGENTS)
    project.approved("a", {"a.py": "v1\n"})
    project.woodlot("merge", "a", *(["--clean"] if cleaned else []))
    project.git("reset", "--hard", "HEAD~1")
    spawn = ("spawn", "b", "A task", "--agent", "sh", "--after", "a")

    for step in hinted(project.refuses(*spawn)):
        assert type_in(project, step).returncode == 0, step

    assert "waits for a to land" in project.output(*spawn)
    project.feature("a").submit_and_approve()
    project.woodlot("merge", "a")
    until(lambda: "b" in project.world.registry()["features"] and project.feature("b").has("a.py"))


def test_list_does_not_advise_attach_for_an_agent_in_a_terminal_of_your_own(project):
    agent = project.world.start("sleep", "600")
    login = project.new("login", env={"CLAUDE_CODE_SESSION_ID": "one", "CLAUDE_PID": str(agent.pid)})
    (login.folder / "activity.jsonl").write_text('{"at": 1, "kind": "error", "detail": "API error"}\n')
    row = login.show()
    assert (row["state"], row["next"]) == ("needs input", "")


def approved(project):
    return project.approved("a", {"README.md": "v1\n"})


def merged(project):
    approved(project)
    project.woodlot("merge", "a")


def merged_then_lost(project):
    merged(project)
    project.git("reset", "--hard", "HEAD~1")


def cleaned(project):
    merged(project)
    project.woodlot("clean", "a")


def failed_set_up(project):
    project.configure(agents=AGENTS, setup_script=f"test -e {project.root}/mended")
    project.woodlot("new", "a", code=1)
    project.write("mended", "")


def queued(project):
    project.new("first", {"first.py": "v1\n"})
    project.woodlot("spawn", "a", "A task", "--agent", "sh", "--after", "first")


def lost_target(project):
    project.git("branch", "release")
    project.approved("a", {"a.py": "v1\n"}, "--base", "release")
    project.git("branch", "-D", "release")


STATES = {
    "in progress": lambda project: project.new("a", {"a.py": "v1\n"}),
    "in review": lambda project: project.in_review("a", {"a.py": "v1\n"}),
    "approved": approved,
    "changed since approval": lambda project: approved(project).write("README.md", "v2\n"),
    "merged": merged,
    "merged, then lost": merged_then_lost,
    "cleaned": cleaned,
    "abandoned": lambda project: approved(project).woodlot("abandon"),
    "missing": lambda project: shutil.rmtree(approved(project).root),
    "renamed": lambda project: approved(project).git("branch", "-m", "renamed"),
    "set-up failed": failed_set_up,
    "queued": queued,
    "target gone": lost_target,
}
ATTEMPTS = [
    *(f"{verb} a" for verb in ("new", "ready", "review", "approve", "merge", "update", "diff", "advance")),
    *(
        f"{verb} a"
        for verb in ("clean", "restore", "attach", "stop", "answer", "checkpoints", "pick", "path")
    ),
    *(
        "revise a -m Words",
        "send a Words",
        "ask a Words",
        "comment a a.py:1 Words",
        "drop a a.py",
        "run a -- true",
    ),
    "spawn b Words --agent sh --after a",
    "new b --base a",
]


@contextmanager
def undoing(world):
    """Yields a function that puts every file of the world back as it is now."""
    world.kill_everything()
    copy = world.scratch / "copy"
    shutil.copytree(world.root, copy, symlinks=True)

    def undo():
        world.kill_everything()
        shutil.rmtree(world.root)
        shutil.copytree(copy, world.root, symlinks=True)

    yield undo


@pytest.mark.parametrize("state", STATES if THOROUGH else ["merged, then lost", "abandoned"])
def test_whatever_is_refused_in_a_state_its_hint_is_accepted_there(project, world, state):
    project.configure(agents=AGENTS)
    STATES[state](project)
    with undoing(world) as undo:
        advised = {}  # the first command of each hint -> what was refused with it
        for row in project.json("list"):
            advised[row["next"] or "woodlot list"] = "list"
        for attempt in ATTEMPTS:
            done = type_in(project, f"woodlot {attempt}")
            if done.returncode == 0:
                undo()
            elif steps := hinted(done.stderr):
                advised.setdefault(steps[0], attempt)

        refused = {}
        for step, attempt in advised.items():
            undo()
            done = type_in(project, step)
            if done.returncode != 0:
                refused[f"{attempt} -> {step}"] = done.stderr
    assert advised
    assert not refused, "\n".join(f"{step}\n{error}" for step, error in refused.items())
