"""Prints the command reference from the commands' own help: `reference.py > docs/reference/commands.md`"""

import click

from woodlot.cli.main import woodlot
from woodlot.cli.worktree_state import worktree_state


def sections(group, name):
    top = click.Context(group, info_name=name, terminal_width=100, max_content_width=100)
    yield name, group.get_help(top)
    for verb in group.list_commands(top):
        command = group.get_command(top, verb)
        if isinstance(command, click.Group):
            yield from sections(command, f"{name} {verb}")
        else:
            yield f"{name} {verb}", command.get_help(click.Context(command, parent=top, info_name=verb))


print("# Commands\n\nGenerated from `--help` by `scripts/reference.py`.")
for title, text in [*sections(woodlot, "woodlot"), *sections(worktree_state, "worktree-state")]:
    print(f"\n## {title}\n\n```text\n{text}\n```")
