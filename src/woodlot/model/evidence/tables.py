"""Reading and writing the tables in JSON, TOML and INI files."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import tomli_w


def parse_table(path: str, text: str) -> dict[str, Any]:
    """Return the table in a file, by the format that its name shows. It is empty if the file is invalid."""
    with suppress(ValueError, RecursionError, configparser.Error):
        if path.endswith(".json"):
            return table_at(json.loads(text))
        if path.endswith((".cfg", ".ini")):
            parser = configparser.RawConfigParser(strict=False)
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser.sections()}
        return tomllib.loads(text)
    return {}


def format_table(path: str, table: dict[str, Any], like: str) -> str:
    """Return the text of a file with this table. JSON is indented as the text `like` is, since a check may care."""
    if path.endswith(".json"):
        indent = re.search(r"\n([ \t]+)", like)
        return json.dumps(table, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    if path.endswith((".cfg", ".ini")):
        parser = configparser.RawConfigParser()
        parser.read_dict(table)
        text = io.StringIO()
        parser.write(text)
        return text.getvalue()
    return tomli_w.dumps(table)


def value_at(table: Any, keys: Iterable[str]) -> Any:
    """Return the value under a path of keys, or None if there is none."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    """Return the table under a path of keys, or an empty one if there is none."""
    found = value_at(value, keys)
    return found if isinstance(found, dict) else {}


def with_value(table: dict[str, Any], keys: Sequence[str], value: Any) -> dict[str, Any]:
    """Return a copy of a table with this value under a path of keys. None removes what is there."""
    key, *inner_keys = keys
    if inner_keys and (key in table or value is not None):
        return table | {key: with_value(table_at(table, key), inner_keys, value)}
    if value is None:
        return {other: kept for other, kept in table.items() if other != key}
    return table | {key: value}
