"""Writes docs/schemas.json from the types, unless that would break a program written against the present one.

A class's docstring describes it, and the comment after a field describes that. With --print, it only prints them.
"""

import inspect
import json
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints, is_typeddict

import click
import msgspec

from woodlot.cli.host import host
from woodlot.cli.main import woodlot
from woodlot.cli.options import JsonFlag
from woodlot.cli.schema import references, used_by
from woodlot.cli.worktree_state import worktree_state
from woodlot.model.results import DECODED, INLINE, Failure, Json, Result
from woodlot.model.sessions.pipeline import Stage

CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "tests"))

from support.schemas import breaking_changes  # noqa: E402

_COMMENTED_FIELD = re.compile(r"^    (\w+): .*?  # (.*)$", re.MULTILINE)


def of_commands(results: Mapping[str, Sequence[object]]) -> Json:
    """Each command's schema is among the definitions, under its name."""
    definitions: Json = {}
    commands = {name: _any_of(types, definitions) for name, types in results.items()}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | {
        "$defs": commands | used_by(commands, definitions)
    }


def _any_of(types: Sequence[Any], definitions: Json) -> Json:
    """msgspec describes a union of objects only if they have a tag."""
    if len(types) > 1:
        return {"anyOf": [_any_of([member], definitions) for member in types]}
    [only] = types
    if isinstance(only, UnionType):
        return _any_of(get_args(only), definitions)
    if get_origin(only) is list:
        return {"type": "array", "items": _any_of(get_args(only), definitions)}
    [schema], components = msgspec.json.schema_components([only])
    for owner in _classes(only):
        _describe(owner, components[owner.__name__])
    if Stage.__name__ in components:  # other tools have stages of their own
        components[Stage.__name__] = {"type": "string", "examples": list(Stage)}
    definitions |= {name: _flat(component, components) for name, component in components.items()}
    return schema


def _classes(hint: Any) -> Iterator[type]:
    if is_typeddict(hint) or (
        get_origin(hint) is None and inspect.isclass(hint) and issubclass(hint, msgspec.Struct)
    ):
        yield hint
        inner = tuple(get_type_hints(hint).values())
    else:
        inner = get_args(hint)
    for member in inner:
        yield from _classes(member)


_source_of = cache(inspect.getsource)  # each call parses the whole module


def _describe(owner: type, component: Json) -> None:
    ours = (base for base in reversed(owner.__mro__) if base.__module__.startswith("woodlot."))
    comments = dict(_COMMENTED_FIELD.findall("".join(map(_source_of, ours))))
    names = {name: name for name in comments}
    if issubclass(owner, msgspec.Struct):
        names = dict(zip(owner.__struct_encode_fields__, owner.__struct_fields__, strict=True))
        if issubclass(owner, Result):  # a stored record may be older than a key, but a result is made now
            component["required"] = [key for key in component["properties"] if key != "warnings"]
    for key, schema in component["properties"].items():
        schema.pop("default", None)
        schema["description"] = comments.get(names.get(key, ""), "")


def _flat(component: Json, components: Json) -> Json:
    """With the keys of its inline fields, which are optional, as those fields are."""
    if "properties" not in component:
        return component
    own = {
        key: schema
        for key, schema in component["properties"].items()
        if not key.startswith((INLINE, DECODED))
    }
    inner: Json = {}
    for key in component["properties"].keys() - own.keys():
        for name in references(component["properties"][key]):
            inner |= _flat(components[name], components)["properties"]
    required = [key for key in component["required"] if key in own]
    return component | {"properties": own | inner | own, "required": required}


def _results_by_command() -> dict[str, Sequence[object]]:
    context = click.Context(woodlot)
    results: dict[str, Sequence[object]] = {}
    for prefix, group in (("", woodlot), ("host ", host), ("worktree-state ", worktree_state)):
        for name in group.list_commands(context):
            for flag in group.get_command(context, name).params:
                if isinstance(flag, JsonFlag):
                    results[prefix + name] = flag.results
    return results | {"error": (Failure,)}


def main() -> None:
    text = json.dumps(of_commands(_results_by_command()), indent=2) + "\n"
    if sys.argv[1:] == ["--print"]:
        print(text, end="")
        return
    file = CHECKOUT / "docs" / "schemas.json"
    broken = list(breaking_changes(json.loads(file.read_text()), json.loads(text)))
    if broken:
        sys.exit("\n".join(broken))
    file.write_text(text)


if __name__ == "__main__":
    main()
