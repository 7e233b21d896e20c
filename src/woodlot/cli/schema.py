"""`schema`, which prints from the file that scripts/schemas.py writes."""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from woodlot.cli.options import command
from woodlot.model.errors import NotFound
from woodlot.model.results import Json

_REFERENCE = "#/$defs/"


@command()
@click.argument("words", nargs=-1, metavar="[COMMAND]")
def schema(words: tuple[str, ...]) -> None:
    """Print the JSON Schema of what COMMAND prints with --json.

    COMMAND may also be `host list`, `worktree-state show` and so on, or `error` for what any command prints when
    it fails. With none, it prints them all as one document.
    """
    document = json.loads(Path(__file__).with_name("schemas.json").read_bytes())
    if words:
        document = _of_command(document, " ".join(words))
    click.echo(json.dumps(document, indent=2))


def _of_command(document: Json, name: str) -> Json:
    definitions = document["$defs"]
    commands = [key for key in definitions if key[0].islower()]  # the others are types
    if name not in commands:
        raise NotFound(f"there is no command {name} with --json", hint=f"give one of: {', '.join(commands)}")

    # The keys are written out, so that a reader need not follow a reference to see them.
    found: Json = _resolved(definitions[name], definitions)
    if "items" in found:
        found = found | {"items": _resolved(found["items"], definitions)}
    heading = {"$schema": document["$schema"], "description": f"What `{name}` prints with --json."}
    return heading | found | {"title": name, "$defs": used_by(found, definitions)}


def _resolved(schema: Json, definitions: Json) -> Json:
    if "$ref" not in schema:
        return schema
    definition: Json = definitions[schema["$ref"].removeprefix(_REFERENCE)]
    return definition


def references(schema: object) -> Iterator[str]:
    """Yield the name of each definition that a schema refers to."""
    if isinstance(schema, dict):
        if "$ref" in schema:
            yield schema["$ref"].removeprefix(_REFERENCE)
        yield from references(list(schema.values()))
    elif isinstance(schema, list):
        for part in schema:
            yield from references(part)


def used_by(schema: Json, definitions: Json) -> Json:
    """Return the definitions that a schema needs, directly or through others."""
    used: Json = {}
    pending = list(references(schema))
    while pending:
        name = pending.pop()
        if name not in used:
            used[name] = definitions[name]
            pending += references(used[name])
    return dict(sorted(used.items()))
