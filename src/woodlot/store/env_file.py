"""Reading a dotenv file."""

import io
from collections import ChainMap
from pathlib import Path

from woodlot.model.errors import BadInput
from woodlot.system import files
from woodlot.system.environment import Environment


def read_env_file(path: Path, *, under: Environment, over: Environment) -> dict[str, str] | None:
    """Return the variables of a dotenv file, or None if there is no such file.

    `${NAME}` is taken from `over`, then the file's earlier lines, then `under`. Single quotes keep it as it is.
    """
    from dotenv.parser import parse_stream  # slow to import, and seldom needed
    from dotenv.variables import parse_variables

    text = files.read_text(path)
    if text is None:
        return None
    values: dict[str, str] = {}
    variables = ChainMap(dict(over), values, dict(under))
    total_length = 0
    for entry in parse_stream(io.StringIO(text)):
        source = entry.original.string
        if entry.error or "\0" in source or "=" in (entry.key or ""):
            leading_space = source[: len(source) - len(source.lstrip())]
            line = entry.original.line + leading_space.count("\n")
            raise BadInput(f"{path}, line {line}: expected NAME=value", hint="correct that line")
        if entry.key is None or entry.value is None:
            continue

        is_single_quoted = source.partition("=")[2].lstrip().startswith("'")
        if is_single_quoted:
            parts = [entry.value]
        else:
            parts = [part.resolve(variables) for part in parse_variables(entry.value)]
        # Lines such as A=${A}${A} make a short file grow without bound.
        total_length += sum(map(len, parts))
        if total_length > files.LONGEST_TEXT:
            raise BadInput(
                f"{path} is over the limit of {files.LONGEST_TEXT:,} characters once {entry.key} is expanded",
                hint="shorten its values",
            )
        values[entry.key] = "".join(parts)
    return values
