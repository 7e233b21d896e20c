"""What a test needs to know to put each real client through the same story."""

import json
import tomllib

import tomli_w

from support.clients import enable_codex, enable_copilot, enable_gemini, enable_opencode
from support.scripted_model import Call, bash, write
from support.waiting import until


class Ways:
    def get_going(self, feature, model):
        """Most ask nothing."""

    def needs_permission(self, world):
        return self.shell("touch asked")


class Claude(Ways):
    name, shell = "claude", staticmethod(bash)

    def enable(self, world, model, trusted):
        """The `model` fixture has."""

    def write(self, path, text):
        return write(path, f"{text}\n")


class Codex(Ways):
    name, enable = "codex", staticmethod(enable_codex)
    folder, variable, leads_to, permissive = ".codex", "CODEX_HOME", ".codex", "--yolo"

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def write(self, path, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def needs_permission(self, world):
        return Call(
            "exec_command",
            {"cmd": "touch asked", "sandbox_permissions": "require_escalated", "justification": "x"},
        )

    def have_settings_of_its_own(self, home):
        """Hooks off, and a rule. Returns a call that shows the rule, and what the model then hears."""
        config = tomllib.loads(home.read(".codex/config.toml"))
        config |= {"features": {"hooks": False}, "developer_instructions": "Mind the herons."}
        home.write(".codex/config.toml", tomli_w.dumps(config))
        return self.shell("true"), "Mind the herons."

    def get_going(self, feature, model):
        """Codex asks whether to trust the hooks. Until a person says so, the feature is blocked."""
        until(lambda: "Trust all and continue" in feature.screen(), feature.explain)
        assert "start-up dialog" in feature.wait_for(status="blocked")["reason"] and not model.turns
        feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], "Down", "Enter")


class Gemini(Ways):
    name, enable = "gemini", staticmethod(enable_gemini)
    folder, variable, leads_to, permissive = ".gemini", "GEMINI_CLI_HOME", "", "-y"

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": f"{text}\n"})

    def headless(self, prompt):
        return ["--yolo", f"--prompt={prompt}"]

    def have_settings_of_its_own(self, home):
        rule = {
            "toolName": "run_shell_command",
            "commandPrefix": "mkdir",
            "decision": "deny",
            "priority": 500,
        }
        home.write("rules/mine.toml", tomli_w.dumps({"rule": [rule]}))
        settings = json.loads(home.read(".gemini/settings.json"))
        settings |= {"hooksConfig": {"enabled": False}, "policyPaths": ["$HOME/rules"]}
        home.write(".gemini/settings.json", json.dumps(settings))
        return self.shell("mkdir x"), "denied by policy"


class OpenCode(Ways):
    name, enable = "opencode", staticmethod(enable_opencode)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command"})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": f"{text}\n"})

    def subagent(self, prompt):
        return Call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})

    def headless(self, prompt):
        return ["run", "--auto", prompt]

    def needs_permission(self, world):
        """By default it asks about no command."""
        world.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"permission": {"bash": "ask"}})
        return self.shell("touch asked")


class Copilot(Ways):
    name, enable = "copilot", staticmethod(enable_copilot)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command", "initial_wait": 120})

    def write(self, path, text):
        return Call("create", {"path": str(path), "file_text": f"{text}\n"})

    def subagent(self, prompt):
        return Call(
            "task", {"name": "help", "description": "Help", "prompt": prompt, "agent_type": "general-purpose"}
        )

    def headless(self, prompt):
        return ["--allow-all", f"--prompt={prompt}"]


WAYS = {ways.name: ways for ways in (Claude(), Codex(), Gemini(), OpenCode(), Copilot())}
