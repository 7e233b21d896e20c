"""Feature names, and the forms they take in paths, tmux and commands."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from itertools import chain, count

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.features.record import Feature
from woodlot.model.text import first_line, printable, shortened

MAX_NAME_BYTES = 200  # with its prefixes and suffixes, a name must fit a 255-byte file name
_MADE_NAME_LENGTH, _WORDS_IN_A_NAME = 32, 4
_FILLERS = {"a", "an", "the", "to", "of", "in", "on", "for", "and", "with", "that", "is", "it", "please"}


def check_name(name: str) -> None:
    """Refuse what no branch could be called. git has the last word, on the whole branch name."""
    if not name or printable(name) != name:
        raise unusable_name(name)
    if len(name.encode()) > MAX_NAME_BYTES:
        raise BadInput(
            f"the name {shortened(name, 40)} is longer than {MAX_NAME_BYTES} bytes",
            hint="choose a short name, and give the details as the task text",
        )


def unusable_name(name: str) -> WoodlotError:
    return BadInput(
        f"{shortened(name, 60)!r} cannot be a feature's name, because git refuses it in a branch",
        hint="choose a name without spaces, `..` or any of ~ ^ : ? * [ \\, such as fix-login",
    )


def file_name(name: str) -> str:
    """One path component. git forbids `~` in a branch, so two names never share one."""
    hidden = "~" if name.startswith(".") else ""  # a folder called .git would break its parent
    return hidden + name.replace("/", "~")


def folded(name: str) -> str:
    """Two names with one folded form would share a folder and a branch on macOS."""
    return unicodedata.normalize("NFD", name).casefold()


def from_task(task: str) -> str:
    """A few words of its first line."""
    line = unicodedata.normalize("NFC", first_line(task.strip())[:200]).lower().replace("'", "")
    words = re.findall(r"[^\W_]+", line)
    name = ""
    for word in ([word for word in words if word not in _FILLERS] or words)[:_WORDS_IN_A_NAME]:
        if not name or len(name) + len(word) < _MADE_NAME_LENGTH:
            name = f"{name}-{word}".lstrip("-")
    return name[:_MADE_NAME_LENGTH] or "task"


def numbered(name: str) -> Iterator[str]:
    """The name, then others like it."""
    return chain([name], (f"{name}-{number}" for number in count(2)))


def new_id(name: str) -> str:
    return f"{slug(name)}-{os.urandom(4).hex()}"


def slug(name: str) -> str:
    """A recognisable form that tmux and git refs take unchanged. Not unique."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:32].strip("-") or "feature"


def command(verb: str, name: str, flags: str = "") -> str:
    """A woodlot command that can be pasted into a shell."""
    words = [flags, "--", shlex.quote(name)] if name.startswith("-") else [shlex.quote(name), flags]
    return " ".join(["woodlot", verb, *filter(None, words)])


# FOLDED IN: The command that tries a landing again.


def landing_command(verb: str, feature: Feature, target: str, *flags: str) -> str:
    """It repeats `--into`, without which the feature would land on another branch than was asked for."""
    into = [] if target == feature.target else ["--into", shlex.quote(target)]
    return command(verb, feature.name, " ".join([*into, *flags]))
