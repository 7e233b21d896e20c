"""Runs a night of 20 tasks on the real Claude Code and a scripted model, and counts how often a person is needed.

    .venv/bin/python benchmarks/night.py

Claude Code asks for permissions, and four agents work at once. Five tasks wait for others, two agents ask a question,
two need a command that is not allowed yet, two change the same line, one meets a usage limit, and the supervisor is
killed. During the night nothing runs woodlot but the agents. In the morning, a scripted person does what `list` asks.
"""

import sys
import time
from collections import Counter

from common import scratch_world

from support.clients import enable_claude
from support.scripted_model import Failure, ScriptedModel, bash, question, write
from support.waiting import until

NAMES = [f"t{number:02}" for number in range(1, 21)]
AFTER = {"t16": "t01", "t17": "t02", "t18": "t16", "t19": "t05", "t20": "t07"}
ENDS_WITH_A_QUESTION = "t01"
OPENS_A_QUESTION = "t02"
MEETS_THE_LIMIT = "t06"
CHANGE_THE_TITLE = ("t07", "t08")
RUN_THE_BUILD = ("t03", "t18")
MOST_INTERRUPTIONS = 1.2  # for a task
READING_SECONDS = 3

TEST = """\
import unittest

import {name}


class Test(unittest.TestCase):
    def test(self):
        assert {name}.DONE
"""


class Night:
    """A project, its list of tasks, and the script of each task's agent."""

    def __init__(self, world, model):
        self.world = world
        self.model = model
        files = {".gitignore": "__pycache__\n", "title.txt": "Shop\n", "build.py": "print('built')\n"}
        files |= {"shop.py": "DONE = True\n", "test_shop.py": TEST.format(name="shop")}
        self.project = world.project(files=files)
        enable_claude(world, model, trusted=[self.project.root])
        world.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
        self.project.configure(
            validation_command="python3 -m unittest",
            check_ahead=True,
            evidence=True,
            max_agents=4,
            agents={"claude": {"args": ["--permission-mode", "default"]}},
        )
        self.cues = {name: model.cue(*self._opening_steps(name)) for name in NAMES}
        model.replace(
            "they conflict with your change", self._write("t08", "title.txt", "Both\n"), bash("woodlot ready")
        )

    def _write(self, name, path, text):
        return write(self.project.root / ".claude/worktrees" / name / path, text)

    def _opening_steps(self, name):
        if name == ENDS_WITH_A_QUESTION:
            return ["Should it be red or blue?"]
        if name == MEETS_THE_LIMIT:
            return [Failure(429, "Usage limit reached. Try again in 10 seconds.")]
        if name == OPENS_A_QUESTION:
            return [question(("Which colour?", "Red", "Blue")), *self.work(name)]
        return self.work(name)

    def work(self, name):
        """Return the steps that carry a task out."""
        steps = [
            self._write(name, f"{name}.py", "DONE = True\n"),
            self._write(name, f"test_{name}.py", TEST.format(name=name)),
        ]
        if name in CHANGE_THE_TITLE:
            steps += [bash("git rm -q title.txt"), self._write(name, "title.txt", f"{name}\n")]
        if name in RUN_THE_BUILD:
            steps.append(bash(f"python3 build.py {name}"))
        checks = [
            bash(f"python3 -m unittest -v test_{name} 2>&1 | tail -5"),
            bash("git add -A && woodlot diff --stat"),
        ]
        return [*steps, *checks, bash(f"woodlot ready -m 'Add {name}'"), "Done."]

    def records(self):
        return self.world.registry()["features"] if (self.world.fleet / "registry.json").exists() else {}

    def in_review(self):
        return {
            name for name, record in self.records().items() if record["lifecycle"] == "human-manual-review"
        }

    def run(self):
        """Queue the tasks and wait, without running woodlot, until each that needs no person is in review."""
        lines = [
            f"- [ ] {name}: {self.cues[name]}" + (f" (after: {AFTER[name]})" if name in AFTER else "")
            for name in NAMES
        ]
        self.project.woodlot("spawn", "--from", self.project.write("../TASKS.md", "\n".join(lines)))

        until(lambda: self.records().get(MEETS_THE_LIMIT, {}).get("limitedUntil"), self.explain, timeout=300)
        self.model.replace(self.cues[MEETS_THE_LIMIT], *self.work(MEETS_THE_LIMIT))
        until(lambda: len(self.in_review()) >= 5, self.explain, timeout=300)
        [supervisor] = [
            process for process, words in self.world.command_lines().items() if words[-1:] == ["supervise"]
        ]
        supervisor.kill()

        need_nobody = set(NAMES) - {*AFTER, ENDS_WITH_A_QUESTION, OPENS_A_QUESTION, RUN_THE_BUILD[0]}
        until(lambda: self.in_review() == need_nobody, self.explain, timeout=300)
        return len(need_nobody)

    def explain(self):
        return self.project.output("list")


def attend_to(night, row):
    """Do what one row of `list` asks of a person, and return what kind of interruption that was."""
    project, name = night.project, row["name"]
    if row["question"]:
        is_permission = row["question"]["kind"] == "permission"
        answer = ["--always"] if is_permission else ["--choose", "Red"]
        project.woodlot("answer", name, *answer, "--id", row["question"]["id"])
        return row["question"]["kind"]
    if row["state"] == "needs input" and name == ENDS_WITH_A_QUESTION:
        project.woodlot("send", name, f"Red. {night.model.cue(*night.work(name))}")
        return "question"
    if row["state"] != "needs review":
        sys.exit(f"{name} needs a person for something unexpected:\n{night.explain()}")

    project.feature(name).approve()
    project.woodlot("merge", name, "--clean", code=None)
    time.sleep(READING_SECONDS)
    return "review"


def main():
    with scratch_world() as world, ScriptedModel() as model:
        night = Night(world, model)
        finished = night.run()
        print(f"By the morning, all {finished} tasks that needed no person were in review.\n")
        print(night.project.output("history", "--unseen"), flush=True)

        interruptions = Counter()
        while not all(night.project.has(f"{name}.py") for name in NAMES):
            waiting = until(
                lambda: [row for row in night.project.json("list") if row["needsPerson"]], night.explain
            )
            interruptions[attend_to(night, waiting[0])] += 1
        assert night.project.read("title.txt") == "Both\n"

    for_each_task = interruptions.total() / len(NAMES)
    print(", ".join(f"{kind}: {count}" for kind, count in interruptions.most_common()))
    print(f"{for_each_task:.2f} interruptions for a task; at most {MOST_INTERRUPTIONS}")
    sys.exit(for_each_task > MOST_INTERRUPTIONS)


if __name__ == "__main__":
    main()
