"""Calling the installed hook the way Claude Code does."""

import json


class HookSession:
    """One session's calls to the hook that is installed in a project. `fleet` picks among several fleets' hooks."""

    def __init__(self, project, session="session-1", env=None, fleet=-1):
        self.project = project
        self.session = session
        self.env = env or {}
        settings = json.loads(project.read(".claude/settings.local.json"))
        self.command = settings["hooks"]["PreToolUse"][fleet]["hooks"][0]["command"]

    @classmethod
    def of_each_fleet(cls, project):
        """Return a session for each fleet that has installed its hook in the project."""
        installed = json.loads(project.read(".claude/settings.local.json"))["hooks"]["PreToolUse"]
        return [cls(project, fleet=number) for number in range(len(installed))]

    def raw(self, stdin, **options):
        """Run the hook with exactly this input."""
        return self.project.world.run("sh", "-c", self.command, stdin=stdin, env=self.env, **options)

    def send(self, event, cwd=None, **fields):
        """Send an event to the hook, and return its parsed reply, or None."""
        payload = {"session_id": self.session, "cwd": str(cwd or self.project.root), "hook_event_name": event}
        printed = self.raw(json.dumps(payload | fields)).stdout
        return json.loads(printed) if printed else None

    def denial(self, tool, cwd=None, **arguments):
        """Return the reason that a tool call is denied, or None if the hook stays silent."""
        reply = self.send("PreToolUse", cwd, tool_name=tool, tool_input=arguments)
        if reply is None:
            return None
        assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
        return reply["hookSpecificOutput"]["permissionDecisionReason"]

    def write(self, path, content=""):
        """Return the reason that writing this file is denied, or None."""
        return self.denial("Write", file_path=str(path), content=content)
