"""`schema`."""

import json

import click

from woodlot.cli.options import JsonFlag, command
from woodlot.model import json_schema
from woodlot.model.errors import NotFound
from woodlot.model.results import Failure


@command()
@click.argument("words", nargs=-1, metavar="[COMMAND]")
@click.option("--json", "_as_json", is_flag=True, hidden=True)
@click.pass_context
def schema(context: click.Context, words: tuple[str, ...], _as_json: bool) -> None:
    """Print the JSON Schema of what COMMAND prints with --json.

    COMMAND may also be `host list`, `worktree-state show` and so on, or `error` for what any command prints when
    it fails. With none, it prints them all as one document.
    """
    from woodlot.cli.host import host
    from woodlot.cli.worktree_state import worktree_state

    top = context.find_root().command
    assert isinstance(top, click.Group)
    results = (
        _results(context, top, "")
        | _results(context, host, "host ")
        | _results(context, worktree_state, "worktree-state ")
        | {"error": (Failure,)}
    )
    name = " ".join(words)
    if name and name not in results:
        raise NotFound(f"there is no command {name} with --json", hint=f"give one of: {', '.join(results)}")
    found = json_schema.of_command(name, results[name]) if name else json_schema.of_commands(results)
    click.echo(json.dumps(found, indent=2))


def _results(context: click.Context, group: click.Group, prefix: str) -> dict[str, tuple[object, ...]]:
    commands = {name: group.get_command(context, name) for name in group.list_commands(context)}
    return {
        prefix + name: flag.results
        for name, found in commands.items()
        for flag in (found.params if found else ())
        if isinstance(flag, JsonFlag)
    }
