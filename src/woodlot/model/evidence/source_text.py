"""The little that the measurements need to know about source code: its language, its comments and its statements."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

from woodlot.model.evidence.runs import Language

_LANGUAGES: dict[str, Language] = {
    ".py": "python",
    ".go": "go",
    ".rs": "rust",
    **dict.fromkeys([".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"], "javascript"),
}
_SLASH_COMMENTS = {
    ".c",
    ".h",
    ".cc",
    ".cpp",
    ".hpp",
    ".cs",
    ".java",
    ".kt",
    ".php",
    ".scala",
    ".swift",
    ".dart",
}
_HASH_COMMENTS = {
    ".py",
    ".pyi",
    ".sh",
    ".bash",
    ".rb",
    ".pl",
    ".toml",
    ".yaml",
    ".yml",
    ".ini",
    ".cfg",
    ".mk",
    "",
}
_WHOLE_LINE_COMMENT = re.compile(r"(?m)^[ \t]*(//(?!go:).*|/\*(?s:.*?)\*/)")
_RUST_TEST_MODULE = re.compile(r"(?ms)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{$.*?^\}$\n?")
_FUNCTION_START = re.compile(
    r"\s*(async def|def|func|fn|pub fn)\s|.*\bfunction\b.*\{\s*$|(export )?const .*=> \{$"
)


def language_of(path: str) -> Language:
    return _LANGUAGES.get(PurePosixPath(path).suffix, "other")


def is_code(path: str, line: str) -> bool:
    """Whether a line of this file looks neither blank nor like a comment."""
    text = line.strip()
    suffix = PurePosixPath(path).suffix
    if suffix in _HASH_COMMENTS:
        return bool(text) and not text.startswith("#")
    if suffix in _SLASH_COMMENTS or suffix in _LANGUAGES:
        return bool(text) and not re.match(r"//(?!go:)|/\*|\*( |/|$)", text)
    return bool(text)


def starts_function(line: str) -> bool:
    return _FUNCTION_START.match(line) is not None


def code_of(path: str, text: str) -> str:
    """Return a form of a file that stays the same when only its comments or its docstrings change."""
    module = parse_python(text) if language_of(path) == "python" else None
    if module:
        with suppress(RecursionError):
            return _without_docstrings(module)

    suffix = PurePosixPath(path).suffix
    if suffix in _HASH_COMMENTS:
        text = re.sub(r"(?m)^\s*#.*", "", text)
    elif suffix == ".rs" and "```" in text:
        return text  # its comments hold tests
    elif suffix in _SLASH_COMMENTS or suffix in _LANGUAGES:
        text = _WHOLE_LINE_COMMENT.sub("", text)
    return "\n".join(line for line in text.split("\n") if line.strip())


def _without_docstrings(module: ast.Module) -> str:
    """Return a syntax tree as text. Of its docstrings, only those with a doctest are kept."""
    for node in ast.walk(module):
        body = getattr(node, "body", None)
        if isinstance(body, list):
            body[:] = [part for part in body if not _is_plain_text(part) or ">>>" in ast.unparse(part)]
    return ast.dump(module)


def parse_python(text: str) -> ast.Module | None:
    """Return the syntax tree of Python source, or None if this Python cannot read it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return None


def python_statements(body: list[ast.stmt]) -> Iterator[range]:
    """Yield the lines of each statement that can run. For one with a body, these are the lines before that."""
    for statement in body:
        if _is_only_for_type_checkers(statement):
            continue
        inner = list(_inner_statements(statement))
        last_line = max(statement.lineno, inner[0].lineno - 1) if inner else statement.end_lineno
        if not (_has_no_effect(statement) or isinstance(statement, ast.Try)):
            first_line = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
            yield range(first_line, (last_line or first_line) + 1)
        yield from python_statements(inner)


def _inner_statements(node: ast.AST) -> Iterator[ast.stmt]:
    """Yield the statements directly inside another, including those of its `except` and `case` clauses."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _inner_statements(child)


def _is_plain_text(statement: ast.AST) -> bool:
    """Whether a statement is a docstring or `...`."""
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _has_no_effect(statement: ast.stmt) -> bool:
    is_bare_annotation = isinstance(statement, ast.AnnAssign) and statement.value is None
    return _is_plain_text(statement) or is_bare_annotation or isinstance(statement, ast.Global | ast.Nonlocal)


def _is_only_for_type_checkers(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and ast.unparse(statement.test).endswith("TYPE_CHECKING")


def split_rust(text: str) -> tuple[str, str]:
    """Return a Rust file without its modules of tests, and those modules."""
    return _RUST_TEST_MODULE.sub("", text), "".join(_RUST_TEST_MODULE.findall(text))
