"""Feature names, and the forms they take in paths, tmux and commands."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterator
from itertools import chain, count
from typing import TYPE_CHECKING

from woodlot.model.errors import BadInput, WoodlotError
from woodlot.model.text import first_line, plain, printable, shortened

if TYPE_CHECKING:  # `path` uses this module, and must start without importing msgspec
    from woodlot.model.features.record import Feature

MAX_NAME_BYTES = 200  # with its prefixes and suffixes, a name must fit a 255-byte file name
# For a name that is made from a task.
_MADE_NAME_LENGTH = 32
_WORDS_IN_A_NAME = 4
_FILLERS = {"a", "an", "the", "to", "of", "in", "on", "for", "and", "with", "that", "is", "it", "please"}


def check_name(name: str) -> None:
    """Raise BadInput if a feature's name is empty, unprintable or too long.

    git checks the whole branch name later.
    """
    if not name or printable(name) != name:
        raise unusable_name(name)
    if len(name.encode()) > MAX_NAME_BYTES:
        raise BadInput(
            f"the name {shortened(name, 40)} is longer than {MAX_NAME_BYTES} bytes",
            hint="choose a short name, and give the details as the task text",
        )


def unusable_name(name: str) -> WoodlotError:
    """Return the error for a name that git refuses in a branch."""
    return BadInput(
        f"{shortened(name, 60)!r} cannot be a feature's name, because git refuses it in a branch",
        hint="choose a name without spaces, `..` or any of ~ ^ : ? * [ \\, such as fix-login",
    )


def file_name(name: str) -> str:
    """Turn a feature's name into a single path component."""
    # git forbids `~` in a branch, so two names never give the same result.
    component = name.replace("/", "~")
    if name.startswith("."):
        return f"~{component}"  # a folder called .git would break its parent
    return component


def folded_name(name: str) -> str:
    """Return the name without differences of case or Unicode form.

    Two names with the same folded form would share a folder and a branch on macOS.
    """
    return unicodedata.normalize("NFD", name).casefold()


def name_from_task(task: str) -> str:
    """Make a feature's name from the first few meaningful words of a task."""
    line = plain(first_line(task)[:200])
    line = unicodedata.normalize("NFC", line).lower().replace("'", "")
    all_words = re.findall(r"[^\W_]+", line)
    meaningful_words = [word for word in all_words if word not in _FILLERS]
    words = meaningful_words or all_words

    name = ""
    for word in words[:_WORDS_IN_A_NAME]:
        if not name:
            name = word
        elif len(name) + len(word) < _MADE_NAME_LENGTH:
            name = f"{name}-{word}"
    return name[:_MADE_NAME_LENGTH] or "task"


def name_candidates(name: str) -> Iterator[str]:
    """Yield `NAME`, `NAME-2`, `NAME-3` and so on, without end."""
    return chain([name], (f"{name}-{number}" for number in count(2)))


def new_id(name: str) -> str:
    """Return a new, unique id for a feature with this name."""
    return f"{slug(name)}-{os.urandom(4).hex()}"


def slug(name: str) -> str:
    """Return a recognisable form of the name that is safe in tmux and in git refs. It is not unique."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name)[:32].strip("-") or "feature"


def command(verb: str, name: str, flags: str = "") -> str:
    """Return `woodlot VERB NAME FLAGS`, quoted so that it can be pasted into a shell."""
    if name.startswith("-"):
        arguments = [flags, "--", shlex.quote(name)]
    else:
        arguments = [shlex.quote(name), flags]
    return " ".join(["woodlot", verb, *filter(None, arguments)])


def landing_command(verb: str, feature: "Feature", target: str, *flags: str) -> str:
    """Return the command that tries a landing again."""
    # Without `--into`, the feature would land on its usual target and not on the branch that was asked for.
    into = [] if target == feature.target else ["--into", shlex.quote(target)]
    return command(verb, feature.name, " ".join([*into, *flags]))
