"""Expanding words as the shell does: quotes, variables, substitutions, braces, `~` and globs."""

import re
from itertools import islice

from woodlot.hook.shell.effects import UNKNOWN
from woodlot.hook.shell.state import State
from woodlot.hook.shell.syntax import text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

BREAK = "\ue100"  # between the items of an array: it splits a word even inside quotes
_MAX_WORDS = 200
_MAX_LENGTH = 200_000

# While a word is expanded, quoted characters are moved to a private range, where they mean nothing.
_HIDE = {ord(char): 0xE000 + ord(char) for char in " \t\n{},*?[~"}
_SHOW = {hidden: char for char, hidden in _HIDE.items()}


class Expander:
    def __init__(self, state: State, substitute: "Callable[[Node], str]") -> None:
        """`substitute` runs a `$(...)` and returns what it prints."""
        self.state = state
        self.substitute = substitute

    def fields(self, nodes: "list[Node]") -> list[str]:
        found = []
        for node in nodes:
            marked = self._marked(node)
            for word in _braces(marked):
                parts = [part for piece in word.split(BREAK) for part in piece.split()]
                found += [match for part in parts[:_MAX_WORDS] for match in self._glob(self._home(part))]
            if not marked and node.type in ("string", "raw_string"):
                found.append("")
        return found

    def value(self, node: "Node") -> str:
        """As in an assignment: one string, neither split nor globbed."""
        if node.type == "array":
            return BREAK.join(self.fields(node.named_children))
        return self._home(self._marked(node)).translate(_SHOW)

    def _marked(self, node: "Node") -> str:
        kind = node.type
        if kind in ("word", "number", "brace_expression", "regex", "variable_name") or not node.is_named:
            return _unescaped(text(node), r"\\(.)")
        if kind == "raw_string":
            return text(node)[1:-1].translate(_HIDE)
        if kind == "ansi_c_string":
            return UNKNOWN if "\\" in text(node) else text(node)[2:-1].translate(_HIDE)
        if kind == "string":
            return self._double_quoted(node)[:_MAX_LENGTH].translate(_HIDE)
        if kind in ("concatenation", "command_name"):
            return "".join(map(self._marked, node.children))[:_MAX_LENGTH]
        if kind == "simple_expansion":
            return self.state.variable(text(node).lstrip()[1:])
        if kind == "expansion":
            return self._parameter(node)
        if kind == "command_substitution":
            return self.substitute(node)
        if kind == "process_substitution":
            self.substitute(node)
        return UNKNOWN

    def _double_quoted(self, node: "Node") -> str:
        # The text between expansions is taken from the source, as the tree leaves out its line ends.
        source, position, result = node.text or b"", 1, ""
        for child in node.named_children:
            if child.type != "string_content":
                start = child.end_byte - node.start_byte - len((child.text or b"").lstrip())
                result += _unescaped(source[position:start].decode(), r'\\([$`"\\\n])') + self._marked(child)
                position = child.end_byte - node.start_byte
        return result + _unescaped(source[position:-1].decode(), r'\\([$`"\\\n])')

    def _parameter(self, node: "Node") -> str:
        inner = text(node).strip()[2:-1]
        operation = re.sub(r"^(\w+|@)", "", inner)
        name = inner[: len(inner) - len(operation)]
        value = self.state.variable(name)
        if operation in ("", "[@]") or (value and operation.startswith((":-", ":?", ":=", "-", "?"))):
            return value
        if operation.startswith(":-") and len(node.named_children) == 2:
            return self._marked(node.named_children[1])
        if UNKNOWN in value or "$" in operation or operation[0] not in "%#":
            return UNKNOWN
        return _trimmed(value, operation)

    def _home(self, word: str) -> str:
        return self.state.variable("HOME") + word[1:] if word == "~" or word.startswith("~/") else word

    def _glob(self, word: str) -> list[str]:
        shown = word.translate(_SHOW)
        depth = sum(not {"*", "?", "["}.isdisjoint(part) for part in word[:4096].split("/"))
        if not 0 < depth <= 3 or UNKNOWN in word + self.state.cwd or len(word) > 4096:
            return [shown]
        import glob

        pattern = "".join(glob.escape(char.translate(_SHOW)) if ord(char) in _SHOW else char for char in word)
        return sorted(islice(glob.iglob(pattern, root_dir=self.state.cwd), _MAX_WORDS)) or [shown]


def _unescaped(source: str, escape: str) -> str:
    if "\\" not in source:
        return source
    return re.sub(escape, lambda found: found[1].strip("\n").translate(_HIDE), source, flags=re.DOTALL)


def _braces(word: str) -> list[str]:
    words = [word]
    for _ in range(8 if "{" in word and "," in word and len(word) < 4096 else 0):
        groups = [(word, re.search(r"\{([^{},]*,[^{}]*)\}", word)) for word in words]
        words = [
            word[: found.start()] + choice + word[found.end() :] if found else word
            for word, found in groups
            for choice in (found[1].split(",") if found else [""])
        ][:_MAX_WORDS]
    return words


def _trimmed(value: str, operation: str) -> str:
    """`${name%pattern}`, with `%%`, `#` and `##`."""
    from fnmatch import fnmatchcase

    longest, from_end = operation[1:2] == operation[0], operation[0] == "%"
    pattern = operation[1 + longest :]
    sizes = range(min(len(value), 4096) + 1)
    for size in reversed(sizes) if longest else sizes:
        cut = len(value) - size if from_end else size
        if fnmatchcase(value[cut:] if from_end else value[:cut], pattern):
            return value[:cut] if from_end else value[cut:]
    return value
