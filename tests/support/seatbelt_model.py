"""A model of how macOS evaluates a Seatbelt profile. It uses none of woodlot's code.

It knows only the part of the language that profiles in real use have shown, and refuses any
other word, as the real compiler refuses an unknown one.
"""

import re
from typing import NamedTuple

_TOKEN = re.compile(r'\s+|;[^\n]*|([()]|"(?:\\.|[^"\\])*"|[^\s()";]+)')
_LONGEST_STRING = 1025  # bytes
_OPERATIONS = {
    "default",
    "file-read*",
    "file-read-data",
    "file-read-metadata",
    "file-write*",
    "file-write-create",
    "file-write-data",
    "file-write-mode",
    "file-write-unlink",
    "network-outbound",
    "process-exec",
    "system-fcntl",
}


class ProfileError(Exception):
    """The real sandbox-exec would not compile this profile."""


class _Rule(NamedTuple):
    allows: bool
    filters: list  # functions of the call's target, of which one must match; with none, every target does


class Profile:
    """A compiled profile."""

    def __init__(self, text, parameters):
        self._parameters = parameters
        self._rules = {operation: [] for operation in _OPERATIONS}

        version, *rules = _parse(text)
        if version != ["version", "1"]:
            raise ProfileError("no version specified")
        for rule in rules:
            self._add(*rule)

    def allows(self, operation, target):
        """Whether the operation is allowed on a target: a real path, or the number of an fcntl command.

        The last rule that matches decides. Those that name the operation come before those that name its family.
        """
        family = operation.rpartition("-")[0] + "*"
        for name in (operation, family, "default"):
            for rule in reversed(self._rules.get(name, [])):
                if not rule.filters or any(matches(target) for matches in rule.filters):
                    return rule.allows
        return False

    def _add(self, action, *words):
        if action not in ("allow", "deny"):
            raise ProfileError(f"unbound variable: {action}")
        forms = [word for word in words if isinstance(word, list) and word != ["with", "no-sandbox"]]
        rule = _Rule(action == "allow", [self._filter(form) for form in forms])

        for operation in [word for word in words if isinstance(word, str)]:
            if operation not in _OPERATIONS:
                raise ProfileError(f"unbound variable: {operation}")
            self._rules[operation].append(rule)

    def _filter(self, form):
        match form:
            case ["literal", value]:
                path = self._path(value)
                return lambda target: target == path
            case ["subpath", value]:
                folder = self._path(value).rstrip("/") + "/"
                return lambda target: f"{target}/".startswith(folder)
            case ["prefix", value]:
                start = self._path(value)
                return lambda target: str(target).startswith(start)
            case ["remote", "unix-socket", path_filter]:
                return self._filter(path_filter)
            case ["fcntl-command", *numbers]:
                return lambda target: str(target) in numbers
        raise ProfileError(f"unknown filter: {form}")

    def _path(self, value):
        path = self._string(value)
        if not path.startswith("/") or (path.endswith("/") and path != "/"):
            raise ProfileError(f"a path must be absolute, and not end with a slash: {path}")
        if len(path.encode()) > _LONGEST_STRING:
            raise ProfileError("a string is too long")
        return path

    def _string(self, value):
        match value:
            case ["param", name] if self._string(name) in self._parameters:
                return self._parameters[self._string(name)]
            case str() if value.startswith('"'):
                return re.sub(r"\\(.)", r"\1", value[1:-1])
        raise ProfileError(f"expected a string: {value}")


def _parse(text):
    """Return the profile's expressions as nested lists of tokens."""
    open_lists = [[]]
    for token in filter(None, _TOKEN.findall(text)):
        if token == "(":
            open_lists.append([])
        elif token != ")":
            open_lists[-1].append(token)
        elif len(open_lists) > 1:
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        else:
            raise ProfileError("unexpected )")
    if len(open_lists) > 1:
        raise ProfileError("missing )")
    return open_lists[0]


def read_command_line(words):
    """Return the profile that the arguments of `sandbox-exec` give, and the command after them."""
    end = words.index("--")
    flag, text, *definitions = words[:end]
    assert flag == "-p" and all(word.startswith("-D") for word in definitions), words
    parameters = dict(word.removeprefix("-D").split("=", 1) for word in definitions)
    return Profile(text, parameters), words[end + 1 :]
