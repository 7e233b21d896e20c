"""woodlot beside raw git, bare Python and agent-worktree: `speed.py [hook|list|files|merge]...`"""

import json
import shlex
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

from common import fleet_of_200, project_of, row, scratch_world, timed

from support.hook import HookSession
from support.project import Folder

_RIVAL = "@nekocode/agent-worktree-linux-x64"


@cache
def wt():
    prefix = Path(__file__).parents[1] / ".clients" / "rival"
    if not prefix.exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", prefix, f"{_RIVAL}@0.13.6"], check=True)
    return prefix / "node_modules" / _RIVAL / "bin" / "wt"


def hook(world):
    project = fleet_of_200(world)
    command, feature = HookSession(project).command, project.feature("f100")
    bare = shlex.join([shlex.split(command)[0], "-I", "-S", "-c", "import json"])
    calls = {
        "a file tool": (1.35, "Write", {"file_path": f"{feature.root}/a.py", "content": "x"}),
        "a shell command": (
            2.5,
            "Bash",
            {"command": "cd src && grep -rn value . | head -5 > ../found.txt; git status"},
        ),
    }
    for work, (limit, tool, given) in calls.items():
        call = {
            "hook_event_name": "PreToolUse",
            "session_id": "s100",
            "cwd": str(feature.root),
            "tool_name": tool,
        }
        payload = json.dumps(call | {"tool_input": given})
        ours = lambda _, payload=payload: timed(feature, "sh", "-c", command, stdin=payload)
        row(f"hook on {work}", "import json", limit, ours, lambda _: timed(feature, "sh", "-c", bare), 60)
    for args in (["--help"], ["path", "f100"]):
        click = lambda _: timed(project, sys.executable, "-c", "import click")
        row(args[0], "import click", 1.5, lambda _, args=args: timed(project, "woodlot", *args), click, 30)


def listing(world):
    project, rival = fleet_of_200(world), project_of(world, "rival", 200)
    for number in range(200):
        timed(rival, wt(), "new", f"f{number}")
    for line in rival.git("worktree", "list", "--porcelain").split("\n"):
        if line.startswith("worktree "):
            Folder(world, line.removeprefix("worktree ")).write("new.py", "x\n")
    time.sleep(2)  # both tools' indexes settle
    ours = lambda _: timed(project, "woodlot", "list", "--json")
    row("list --json, 200 worktrees", "wt ls", 0.25, ours, lambda _: timed(rival, wt(), "ls"), 7)


def files(world):
    project = project_of(world, "large", 7000)
    add = lambda n: timed(project, "git", "worktree", "add", "-q", f".claude/worktrees/git{n}")
    row(
        "new, 7,000 files",
        "git worktree add",
        1.3,
        lambda n: timed(project, "woodlot", "new", f"n{n}"),
        add,
        31,
    )
    time.sleep(2)
    remove = lambda n: timed(project, "git", "worktree", "remove", f"git{n}")
    row(
        "abandon, 7,000 files",
        "git worktree remove",
        1.0,
        lambda n: timed(project, "woodlot", "abandon", f"n{n}"),
        remove,
        31,
    )


def merge(world):
    project = project_of(world, "merging", 200)

    def ours(_):
        name = f"m{time.monotonic_ns()}"
        project.approved(name, {name: "x\n"})
        return timed(project, "woodlot", "merge", name)

    def with_git(turn):
        project.git("worktree", "add", "-q", folder := world.root / f"git{turn}")
        Folder(world, folder).commit({f"git{turn}": "x\n"})
        return timed(project, "git", "merge", f"git{turn}")

    def with_wt(turn):
        timed(project, wt(), "new", f"wt{turn}")
        folder = Folder(
            world, project.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/wt{turn}")
        )
        folder.commit({f"wt{turn}": "x\n"})
        return timed(folder, wt(), "merge")

    row("merge", "git merge", None, ours, with_git, 15)
    row("merge", "wt merge", 2.5, ours, with_wt, 15)


if __name__ == "__main__":
    sections = {"hook": hook, "list": listing, "files": files, "merge": merge}
    for name in sys.argv[1:] or sections:
        with scratch_world() as world:
            sections[name](world)
