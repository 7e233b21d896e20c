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

    def __init__(self, program: tuple[str, ...] = (), runs: Client | None = None) -> None:
        """`runs` is the built-in client that its command starts, if any."""
        super().__init__(program)
        self._runs = runs

    def command(self, launch: Launch) -> list[str]:
        return [*self._filled(launch.briefed_prompt, launch.folder), *launch.args]

    def reading_command(self, prompt: str, scratch: Path) -> list[str]:
        return self._filled(prompt, scratch)

    def own_files(self, env: Environment) -> OwnFiles:
        return self._runs.own_files(env) if self._runs else OwnFiles()

    def _filled(self, prompt: str, folder: Path) -> list[str]:
        files.write_atomically(prompt_file := folder / "prompt.md", prompt.encode())
        values = {"{prompt}": prompt, "{prompt_file}": str(prompt_file)}
        # In one pass, so that a task that mentions {prompt_file} stays as it is.
        return [re.sub(r"\{prompt(_file)?\}", lambda found: values[found[0]], word) for word in self.program]
