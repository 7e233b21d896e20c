"""Any other agent, given in the settings as an argument list. It has no hooks."""

import re
from pathlib import Path

from woodlot.clients.client import Client, Launch, OwnFiles
from woodlot.system import files
from woodlot.system.environment import Environment


class Custom(Client):
    name = "custom"
    install_hint = "check `command` under [agents.NAME] in the settings"
    hooked = False

    def __init__(self, program: tuple[str, ...] = (), built_in: Client | None = None) -> None:
        """`built_in` is the built-in client that its command starts, if any."""
        super().__init__(program)
        self._built_in = built_in

    def command(self, launch: Launch) -> list[str]:
        return [*self._command_with_prompt(launch.briefed_prompt, launch.folder), *launch.args]

    def read_only_command(self, prompt: str, scratch: Path) -> list[str]:
        return self._command_with_prompt(prompt, scratch)

    def own_files(self, env: Environment) -> OwnFiles:
        return self._built_in.own_files(env) if self._built_in else OwnFiles()

    def _command_with_prompt(self, prompt: str, folder: Path) -> list[str]:
        """Return the command with `{prompt}` and `{prompt_file}` filled in. That file is written in `folder`."""
        prompt_file = folder / "prompt.md"
        files.write_atomically(prompt_file, prompt.encode())
        values = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
        # In one pass, so that a task that mentions {prompt_file} stays as it is.
        return [re.sub(r"\{prompt(_file)?\}", lambda match: values[match[0]], word) for word in self.program]
