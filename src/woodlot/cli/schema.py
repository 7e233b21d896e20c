"""The `schema` command, which prints JSON Schemas from the file that scripts/schemas.py writes."""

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
        document = _command_schema(document, " ".join(words))
    click.echo(json.dumps(document, indent=2))


def _command_schema(document: Json, name: str) -> Json:
    """Extract one command's schema from the whole document, with the definitions that it needs."""
    definitions = document["$defs"]
    commands = [key for key in definitions if key[0].islower()]  # the others are types
    if name not in commands:
        raise NotFound(f"there is no command {name} with --json", hint=f"give one of: {', '.join(commands)}")

    # The keys are written out, so that a reader need not follow a reference to see them.
    expanded: Json = _resolve_reference(definitions[name], definitions)
    if "items" in expanded:
        expanded = expanded | {"items": _resolve_reference(expanded["items"], definitions)}
    heading = {"$schema": document["$schema"], "description": f"What `{name}` prints with --json."}
    return heading | expanded | {"title": name, "$defs": used_by(expanded, definitions)}


def _resolve_reference(schema: Json, definitions: Json) -> Json:
    """Return the definition that a `$ref` points to, or the schema itself if it is no reference."""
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
