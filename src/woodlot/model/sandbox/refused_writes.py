"""Finding, in a command's output, the paths that it could not write. The hook reads this, so it stays light."""

import re

_SYMPTOM = re.compile(r"read-only file system|\bEROFS\b", re.IGNORECASE)
_QUOTED = re.compile(r"""['"`\u2018]([^'"`\u2018\u2019\n]+)['"`\u2019]""")
# A path that runs up to the next `: `, as in `sh: 1: cannot create /a b/c: Read-only file system`.
_BARE = re.compile(r"(?:^|\s)((?:/|\.\./)[^\n]*?)(?=: |:?$)")
_OF_A_FOLDER = re.compile(r"mkdir|makedirs|directory|folder|\bdir\b", re.IGNORECASE)
_LINES_ABOVE = 4  # cargo and uv name the path first, and the cause below it
_MOST_PATHS = 20


def mentions_refusal(output: str) -> bool:
    return _SYMPTOM.search(output) is not None


def refused_paths(output: str) -> list[str]:
    """Return the paths as the output has them. One that was to be a folder ends in a slash."""
    lines = [line[:2000] for line in output.splitlines()]
    found: dict[str, None] = {}
    for number, line in enumerate(lines):
        if not mentions_refusal(line):
            continue
        nearest_first = reversed(lines[max(0, number - _LINES_ABOVE) : number + 1])
        path = next(filter(None, map(_last_path, nearest_first)), "")
        if path:
            found[path] = None
        if len(found) == _MOST_PATHS:
            break
    return list(found)


def _last_path(line: str) -> str:
    paths = [text for text in _QUOTED.findall(line) if text.startswith(("/", "../"))] or _BARE.findall(line)
    if not paths:
        return ""
    path = str(paths[-1]).rstrip("/")
    return f"{path}/" if _OF_A_FOLDER.search(line.replace(path, "")) else path
