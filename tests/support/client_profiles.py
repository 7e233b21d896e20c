"""What a test needs to know to put each real client through the same story."""

import json
import tomllib

import tomli_w

from support.clients import enable_codex, enable_copilot, enable_gemini, enable_opencode
from support.scripted_model import Call, bash, write
from support.waiting import until


class ClientProfile:
    """How to set up one client, and how its model calls its tools.

    Each has `enable`, which installs it in a world, and `shell` and `write`, which return a tool call. Some have
    `subagent`, the call that starts one, and `headless`, the arguments that run a prompt without a terminal.
    `home_variable` moves the client's `settings_folder`: within the new home, it must name `home_variable_target`.
    """

    def pass_startup_dialog(self, feature, model):
        """Answer what the client asks as it starts. Most clients ask nothing."""

    def needs_permission(self, world):
        """Return a call that makes the client ask a person for permission."""
        return self.shell("touch asked")


class Claude(ClientProfile):
    name = "claude"
    shell = staticmethod(bash)

    def enable(self, world, model, trusted):
        """Do nothing, as the `model` fixture has enabled Claude Code."""

    def write(self, path, text):
        return write(path, f"{text}\n")


class Codex(ClientProfile):
    name = "codex"
    enable = staticmethod(enable_codex)
    settings_folder = ".codex"
    home_variable = "CODEX_HOME"
    home_variable_target = ".codex"
    permissive_flag = "--yolo"

    def shell(self, command):
        return Call("exec_command", {"cmd": command, "yield_time_ms": 30_000})

    def write(self, path, text):
        return Call("apply_patch", f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n")

    def needs_permission(self, world):
        return Call(
            "exec_command",
            {"cmd": "touch asked", "sandbox_permissions": "require_escalated", "justification": "x"},
        )

    def write_user_settings(self, home):
        """Switch hooks off and add a rule. Return a call that shows the rule, and text that the model then gets."""
        config = tomllib.loads(home.read(".codex/config.toml"))
        config |= {"features": {"hooks": False}, "developer_instructions": "Mind the herons."}
        home.write(".codex/config.toml", tomli_w.dumps(config))
        return self.shell("true"), "Mind the herons."

    def pass_startup_dialog(self, feature, model):
        """Tell Codex to trust the hooks. Until a person does, the feature is blocked."""
        until(lambda: "Trust all and continue" in feature.screen(), feature.explain)
        assert "start-up dialog" in feature.wait_for(status="blocked")["reason"] and not model.turns
        feature.world.tmux("send-keys", "-t", feature.record["tmuxSessionId"], "Down", "Enter")


class Gemini(ClientProfile):
    name = "gemini"
    enable = staticmethod(enable_gemini)
    settings_folder = ".gemini"
    home_variable = "GEMINI_CLI_HOME"
    home_variable_target = ""
    permissive_flag = "-y"

    def shell(self, command):
        return Call("run_shell_command", {"command": command})

    def write(self, path, text):
        return Call("write_file", {"file_path": str(path), "content": f"{text}\n"})

    def headless(self, prompt):
        return ["--yolo", f"--prompt={prompt}"]

    def write_user_settings(self, home):
        """Switch hooks off and add a rule. Return a call that shows the rule, and text that the model then gets."""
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


class OpenCode(ClientProfile):
    name = "opencode"
    enable = staticmethod(enable_opencode)

    def shell(self, command):
        return Call("bash", {"command": command, "description": "A command"})

    def write(self, path, text):
        return Call("write", {"filePath": str(path), "content": f"{text}\n"})

    def subagent(self, prompt):
        return Call("task", {"description": "Help", "prompt": prompt, "subagent_type": "general"})

    def headless(self, prompt):
        return ["run", "--auto", prompt]

    def needs_permission(self, world):
        """Make OpenCode ask about commands, which by default it does not, and return a call of one."""
        world.env["OPENCODE_CONFIG_CONTENT"] = json.dumps({"permission": {"bash": "ask"}})
        return self.shell("touch asked")


class Copilot(ClientProfile):
    name = "copilot"
    enable = staticmethod(enable_copilot)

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


CLIENT_PROFILES = {profile.name: profile for profile in (Claude(), Codex(), Gemini(), OpenCode(), Copilot())}
