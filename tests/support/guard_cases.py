"""The fleet that labelled shell commands are judged in. The commands are only ever judged, never run."""

import json
import os
from unittest import mock

from support.hook import HookSession
from woodlot.hook.dialects import Event
from woodlot.hook.guard import check_tool_call
from woodlot.hook.session import Session

FILES = {
    "src/app.py": "print(1)\n",
    "docs/guide.md": "# Guide\n",
    ".gitignore": "__pycache__/\nbuild/\ndist/\n",
}


def read_cases(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class GuardedFleet:
    """A project in which the session "me" holds the feature `mine`, in `phase`, and another holds `theirs`."""

    def __init__(self, world, phase):
        self.world = world
        project = world.project("shop", FILES)
        self.project = project
        mine = project.new("mine", {"README.md": "changed\n"}, env={"CLAUDE_CODE_SESSION_ID": "me"})
        theirs = project.new("theirs", env={"CLAUDE_CODE_SESSION_ID": "them"})
        if phase == "human-manual-review":
            mine.woodlot("ready")
        (world.root / "tmp").mkdir()
        self.hook = HookSession(project, "me")
        self.places = {
            "wt": mine.root,
            "main": project.root,
            "other": theirs.root,
            "home": world.fleet,
            "tmp": world.root / "tmp",
        }

    def fill(self, text):
        """Replace each placeholder, such as {wt}, with its path."""
        for name, path in self.places.items():
            text = text.replace(f"{{{name}}}", str(path))
        return text

    def denial(self, command, cwd="{wt}", session="me"):
        """Return why the guard denies a command, if it does. It runs in this process, as the cases are many."""
        event = Event("call", {"session_id": session, "cwd": self.fill(cwd)})
        event.command = self.fill(command)
        with mock.patch.dict(os.environ, self.world.env, clear=True):
            return check_tool_call(event, Session(str(self.world.fleet), ["false"], event))
