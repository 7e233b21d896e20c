"""Loading tree-sitter's bash grammar quickly, parsing with it, and correcting its trees where a shell would
differ.
"""

import sys

from woodlot.hook.shell.state import TooLong

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Node, Parser

MAX_COMMAND_BYTES = 100_000  # not counting here-documents
HEREDOC = "/dev/heredoc/"  # with an index after it, a made-up file that stands for a here-document
_MAX_HEREDOCS = 30

_CHAINS = ("list", "pipeline", "redirected_statement")
_OPERATORS = ("&&", "||", "|", "|&")

# tree-sitter's packages import these names only for type hints and syntax highlighting. Importing the real modules
# would double the hook's time.
_PLACEHOLDER_MODULES: dict[str, dict[str, object]] = {
    "typing": {"Protocol": object},
    "importlib.resources": {"files": None},
}


def _load_parser_quickly() -> "Parser":
    """Return a bash parser, imported with placeholders for the slow modules that it does not really need."""
    not_imported = [name for name in _PLACEHOLDER_MODULES if name not in sys.modules]
    module_type = type(sys)
    for name in not_imported:
        placeholder = module_type(name)
        vars(placeholder).update(_PLACEHOLDER_MODULES[name])
        sys.modules[name] = placeholder

    try:
        return _load_parser()
    except ImportError:
        pass  # a later version of tree-sitter may need more of those modules, so try again with the real ones
    finally:
        for name in not_imported:
            del sys.modules[name]
    return _load_parser()


def _load_parser() -> "Parser":
    # These are imported here, so that the placeholders can be put in place first.
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


_PARSER = _load_parser_quickly()


def root_of(source: bytes) -> "Node":
    """Parse a script as it is, and return the root of its syntax tree."""
    return _PARSER.parse(source).root_node


def parse(script: str, heredocs: list[tuple[str, bool]]) -> "list[Node]":
    """Return a script's statements, up to the first that does not parse.

    Here-documents are added to `heredocs`, as their text and whether it is expanded. Each leaves an input
    redirection from HEREDOC + its index, because the grammar misreads much of what may follow one on its line.
    """
    source = script.encode(errors="replace")
    while b"<<" in source and (rewritten := _extract_heredoc(source, heredocs)):
        source = rewritten
    if len(source) > MAX_COMMAND_BYTES:
        raise TooLong

    root = root_of(source)
    if root.type != "program":
        return []
    statements = []
    for node in root.children:
        if node.has_error:
            break
        statements.append(node)
    return statements


def _extract_heredoc(source: bytes, heredocs: list[tuple[str, bool]]) -> bytes | None:
    """Move a script's first here-document to `heredocs`, and return the script with a redirection in its place.

    Return None if there is none to move.
    """
    if len(heredocs) > _MAX_HEREDOCS:
        return None
    location = _find_heredoc_operator(source)
    if location is None:
        return None
    operator_start, operator = location

    # The delimiter is the next word. If any of it is quoted, the shell does not expand the text.
    after_operator = source[operator.end_byte :].lstrip(b" \t")
    word_start = len(source) - len(after_operator)
    word_end = word_start
    while word_end < len(source) and source[word_end] not in b" \t\n;&|<>()":
        word_end += 1
    word = source[word_start:word_end]
    delimiter = word.translate(None, b"'\"\\")
    is_expanded = delimiter == word

    # The text starts after this line, which a backslash may continue.
    line_end = source.find(b"\n", word_end)
    while line_end > 0 and source[line_end - 1] == ord("\\"):
        line_end = source.find(b"\n", line_end + 1)
    if line_end < 0:
        return None

    lines = source[line_end + 1 :].split(b"\n")
    text_lines = lines
    if operator.type == "<<-":
        text_lines = [line.lstrip(b"\t") for line in lines]
    closing_line = text_lines.index(delimiter) if delimiter in text_lines else len(lines)
    body = b"\n".join(text_lines[:closing_line]).decode(errors="replace")
    heredocs.append((body, is_expanded))

    redirect = f"<{HEREDOC}{len(heredocs) - 1} ".encode()
    before_text = source[:operator_start] + redirect + source[word_end:line_end]
    return b"\n".join([before_text, *lines[closing_line + 1 :]])


def _find_heredoc_operator(source: bytes) -> "tuple[int, Node] | None":
    """Return the offset and the syntax node of the first << that starts a here-document, or None."""
    # Only the grammar knows which << is an operator and which is text.
    root = root_of(source[:MAX_COMMAND_BYTES])
    search_from = 0
    for _ in range(200):
        offset = source.find(b"<<", search_from, MAX_COMMAND_BYTES)
        if offset < 0:
            return None
        search_from = offset + 2

        node = root.descendant_for_byte_range(offset, offset + 2)
        if node is None or node.parent is None:
            continue
        if node.type in ("<<", "<<-") and node.parent.type in ("heredoc_redirect", "ERROR"):
            return offset, node
    return None


def text(node: "Node") -> str:
    """Return the source text of a syntax node."""
    return (node.text or b"").decode(errors="replace")


class Step:
    """One command of a chain such as `a && b | c > d`."""

    def __init__(self, operator: str, node: "Node | None") -> None:
        self.operator = operator  # what joins it to the step before
        self.node = node
        self.redirects: list[Node] = []


def pipelines(statement: "Node") -> list[list[Step]]:
    """Split a statement into its pipelines, each a list of steps that have their own redirections.

    The grammar hangs a redirection on a whole chain, and nests | and && either way. The shell does neither.
    """
    steps: list[Step] = []
    operator = ""
    pending = [statement]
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
