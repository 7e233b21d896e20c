"""This version beside the last release, command by command. A ratio under 1 means that this one is faster."""

import json
import time

from common import fleet_of_200, project_of, row, scratch_world, timed

from support.hook import HookSession
from support.releases import LAST_RELEASE, install_release, replace_source, switch_to
from support.world import CHECKOUT


def compare(work, timing, projects, pairs):
    now, then = projects
    row(
        work, "the last release", None, lambda turn: timing(now, turn), lambda turn: timing(then, turn), pairs
    )


def command(*args):
    return lambda project, turn: timed(project, "woodlot", *(arg.format(turn) for arg in args))


def hook(tool, **given):
    def timing(project, _):
        feature = project.feature("f0")
        call = {"hook_event_name": "PreToolUse", "session_id": "s0", "cwd": str(feature.root)}
        payload = json.dumps(call | {"tool_name": tool, "tool_input": given})
        return timed(feature, "sh", "-c", HookSession(project).command, stdin=payload)

    return timing


def merge(project, turn):
    project.approved(name := f"m{turn}", {name: "x\n"})
    return timed(project, "woodlot", "merge", name)


if __name__ == "__main__":
    with scratch_world() as ours, scratch_world() as released:
        worlds = (ours, released)
        for world in worlds:  # installed alike, since what else an environment holds slows Python's start
            switch_to(world, install_release(LAST_RELEASE, world.root / "release"))
        replace_source(ours.root / "release" / "bin", CHECKOUT / "src")
        compare("merge", merge, [project_of(world, "merging", 200) for world in worlds], 21)
        large = [project_of(world, "large", 7000) for world in worlds]
        compare("new, 7,000 files", command("new", "n{}"), large, 21)
        time.sleep(2)
        compare("abandon, 7,000 files", command("abandon", "n{}"), large, 21)
        fleets = [fleet_of_200(world) for world in worlds]
        time.sleep(2)
        compare("hook on a file tool", hook("Write", file_path="a.py", content="x"), fleets, 60)
        compare(
            "hook on a shell command", hook("Bash", command="grep -rn x . | head > found.txt"), fleets, 60
        )
        compare("--help", command("--help"), fleets, 60)
        compare("path", command("path", "f100"), fleets, 60)
        compare("list --json, 200 worktrees", command("list", "--json"), fleets, 7)
