"""Any other agent, given in the settings as an argument list. It has no hooks."""

import re

from woodlot.agents.client import Client, Launch
from woodlot.system import files


class Custom(Client):
    name = "custom"
    install_hint = "check `command` under [agents.NAME] in the settings"
    hooked = False

    def command(self, launch: Launch) -> list[str]:
        prompt_file = launch.folder / "prompt.md"
        files.write_atomically(prompt_file, launch.briefed_prompt.encode())
        values = {"{prompt}": launch.briefed_prompt, "{prompt_file}": str(prompt_file)}
        # In one pass, so that a task that mentions {prompt_file} stays as it is.
        filled = [
            re.sub(r"\{prompt(_file)?\}", lambda found: values[found[0]], word) for word in self.program
        ]
        return [*filled, *launch.args]
