"""Calling the installed hook the way Claude Code does."""

import json


class HookSession:
    def __init__(self, project, session="session-1", env=None, fleet=-1):
        self.project = project
        self.session = session
        self.env = env or {}
        settings = json.loads(project.read(".claude/settings.local.json"))
        self.command = settings["hooks"]["PreToolUse"][fleet]["hooks"][0]["command"]

    @classmethod
    def of_each_fleet(cls, project):
        installed = json.loads(project.read(".claude/settings.local.json"))["hooks"]["PreToolUse"]
        return [cls(project, fleet=number) for number in range(len(installed))]

    def raw(self, stdin, **options):
        return self.project.world.run("sh", "-c", self.command, stdin=stdin, env=self.env, **options)

    def send(self, event, cwd=None, **fields):
        payload = {"session_id": self.session, "cwd": str(cwd or self.project.root), "hook_event_name": event}
        printed = self.raw(json.dumps(payload | fields)).stdout
        return json.loads(printed) if printed else None

    def denial(self, tool, cwd=None, **arguments):
        """The reason that the call is denied, or None if the hook stays silent."""
        reply = self.send("PreToolUse", cwd, tool_name=tool, tool_input=arguments)
        if reply is None:
            return None
        assert reply["hookSpecificOutput"]["permissionDecision"] == "deny"
        return reply["hookSpecificOutput"]["permissionDecisionReason"]

    def write(self, path, content=""):
        return self.denial("Write", file_path=str(path), content=content)
