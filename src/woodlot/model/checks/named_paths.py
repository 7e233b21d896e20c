"""Finding the paths outside a checkout that a shell command names."""

import re
from collections.abc import Mapping

# A command only writes to the file after > or >>, so that file is no input.
_OUTPUT_REDIRECTION = re.compile(r""">\|?\s*(?:"[^"]*"|'[^']*'|[^\s;&|()<>"'])+""")
_QUOTED = re.compile(r""""([^"]*)"|'([^']*)'""")
_WORD = re.compile(r"[^\s;&|()<>`=:,]+")
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)\}")


def outside_paths(command: str, env: Mapping[str, str]) -> list[str]:
    """Return each absolute path in the command, and each that starts with `../`, with ~ and variables expanded."""
    command = _OUTPUT_REDIRECTION.sub(" ", command)
    # A quoted string may be one path with spaces in it, or a command for another shell. Both readings are kept.
    quoted = [double or single for double, single in _QUOTED.findall(command) if " " in double + single]
    unquoted = _WORD.findall(re.sub("[\"']", "", command))
    paths = {_expanded(word, env) for word in [*quoted, *unquoted]}
    return sorted(path for path in paths if path.startswith(("/", "../")) and path.strip("/"))


def _expanded(word: str, env: Mapping[str, str]) -> str:
    """Return a shell word without a leading flag, and with ~ and variables expanded."""
    word = re.sub(r"^-\w(?=[/~$])", "", word)  # as in -I/usr/include
    word = re.sub(r"^~(?=/)", "${HOME}", word)
    return _VARIABLE.sub(lambda match: env.get(match[1] or match[2], match[0]), word)
