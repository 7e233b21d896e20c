"""Python's doctests, which are tests that lie among the source."""

import ast
from collections.abc import Iterator

from woodlot.model.evidence.source_text import parse_python

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def doctests_in(source: str) -> dict[str, str]:
    """Return the docstrings that have examples, each by the dotted name of what it describes."""
    docstrings = {name: str(node.value) for name, node in _docstrings_in(source).items()}
    return {name: text for name, text in docstrings.items() if ">>>" in text}


def with_doctests(source: str, doctests: dict[str, str]) -> str:
    """Return the source with these docstrings in place of those that it has for the same names."""
    lines = source.encode(errors="surrogateescape").splitlines(keepends=True)  # columns are counted in bytes
    # From the end, so that the places of the others stay valid.
    from_last = sorted(_docstrings_in(source).items(), key=lambda item: item[1].lineno, reverse=True)
    for name, node in from_last:
        if name in doctests and doctests[name] != node.value:
            assert node.end_lineno is not None
            before = lines[node.lineno - 1][: node.col_offset]
            after = lines[node.end_lineno - 1][node.end_col_offset :]
            lines[node.lineno - 1 : node.end_lineno] = [before + ascii(doctests[name]).encode() + after]
    return b"".join(lines).decode(errors="surrogateescape")


def _docstrings_in(source: str) -> dict[str, ast.Constant]:
    module = parse_python(source)
    return dict(_docstrings_under("", module.body)) if module else {}


def _docstrings_under(name: str, body: list[ast.stmt]) -> Iterator[tuple[str, ast.Constant]]:
    """Yield the docstring of a module, class or function, and those of the definitions in it, with their names."""
    match body:
        case [ast.Expr(value=ast.Constant(value=str()) as docstring), *_]:
            yield name, docstring
    for statement in body:
        if isinstance(statement, _DEFINITIONS):
            yield from _docstrings_under(f"{name}.{statement.name}", statement.body)
