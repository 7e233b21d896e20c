"""Parsing with tree-sitter, and straightening out the trees that it gives."""

import sys

from woodlot.hook.shell.state import TooLong

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node

MAX_COMMAND_BYTES = 100_000  # not counting here-documents
HEREDOC = "/dev/heredoc/"

_CHAINS = ("list", "pipeline", "redirected_statement")
_OPERATORS = ("&&", "||", "|", "|&")


def root_of(source: bytes) -> "Node":
    return _PARSER.parse(source).root_node


def parse(script: str, heredocs: list[tuple[str, bool]]) -> "list[Node]":
    """The statements before the first that does not parse.

    Here-documents are added to `heredocs`, as their text and whether it is expanded. Each leaves an input
    redirection from HEREDOC + its index, because the grammar misreads much of what may follow one on its line.
    """
    source = script.encode(errors="replace")
    while b"<<" in source and (lifted := _lift_heredoc(source, heredocs)):
        source = lifted
    if len(source) > MAX_COMMAND_BYTES:
        raise TooLong
    root = root_of(source)
    statements = []
    for node in root.children if root.type == "program" else []:
        if node.has_error:
            break
        statements.append(node)
    return statements


def _lift_heredoc(source: bytes, heredocs: list[tuple[str, bool]]) -> bytes | None:
    if len(heredocs) > 30:
        return None
    # Only the grammar knows which << is an operator and which is text.
    root = root_of(source[:MAX_COMMAND_BYTES])
    at = -2
    for _ in range(200):
        if (at := source.find(b"<<", at + 2, MAX_COMMAND_BYTES)) < 0:
            return None
        operator = root.descendant_for_byte_range(at, at + 2)
        around = operator.parent.type if operator and operator.parent else ""
        if operator and operator.type in ("<<", "<<-") and around in ("heredoc_redirect", "ERROR"):
            break
    else:
        return None
    start = end = len(source) - len(source[operator.end_byte :].lstrip(b" \t"))
    while end < len(source) and source[end] not in b" \t\n;&|<>()":
        end += 1
    delimiter = source[start:end].translate(None, b"'\"\\")
    line_end = source.find(b"\n", end)
    while line_end > 0 and source[line_end - 1] == ord("\\"):
        line_end = source.find(b"\n", line_end + 1)
    if line_end < 0:
        return None
    lines = source[line_end + 1 :].split(b"\n")
    bare = [line.lstrip(b"\t") for line in lines] if operator.type == "<<-" else lines
    close = bare.index(delimiter) if delimiter in bare else len(lines)
    heredocs.append((b"\n".join(bare[:close]).decode(errors="replace"), delimiter == source[start:end]))
    redirect = f"<{HEREDOC}{len(heredocs) - 1} ".encode()
    return b"\n".join([source[:at] + redirect + source[end:line_end], *lines[close + 1 :]])


def text(node: "Node") -> str:
    return (node.text or b"").decode(errors="replace")


class Step:
    """One command of a chain such as `a && b | c > d`."""

    def __init__(self, operator: str, node: "Node | None") -> None:
        self.operator = operator  # what joins it to the step before
        self.node = node
        self.redirects: list[Node] = []


def pipelines(statement: "Node") -> list[list[Step]]:
    """The grammar hangs a redirection on a whole chain, and nests | and && either way. The shell does neither."""
    steps: list[Step] = []
    operator, pending = "", [statement]
    while pending:
        node = pending.pop()
        if node.type in _CHAINS:
            if node.type == "redirected_statement" and node.child_by_field_name("body") is None:
                steps.append(Step(operator, None))
            pending += reversed(node.children)
        elif node.type in _OPERATORS:
            operator = node.type
        elif node.type.endswith("_redirect") and steps:
            steps[-1].redirects.append(node)
        elif node.is_named and node.type != "comment":
            steps.append(Step(operator, node))
    grouped: list[list[Step]] = []
    for step in steps:
        if step.operator in ("|", "|&"):
            grouped[-1].append(step)
        else:
            grouped.append([step])
    return grouped


# FOLDED IN: Loading tree-sitter's grammar for bash, in the time that a hook has.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Parser

# What its packages import for type hints and syntax highlighting. The real ones would double the hook's time.
_UNUSED: dict[str, dict[str, object]] = {
    "typing": {"Protocol": object},
    "importlib.resources": {"files": None},
}


def bash_parser() -> "Parser":
    absent = [name for name in _UNUSED if name not in sys.modules]
    for name in absent:
        sys.modules[name] = stand_in = type(sys)(name)
        vars(stand_in).update(_UNUSED[name])
    try:
        return _load()
    except ImportError:
        pass  # a later version needs more of them
    finally:
        for name in absent:
            del sys.modules[name]
    return _load()


def _load() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


_PARSER = bash_parser()
