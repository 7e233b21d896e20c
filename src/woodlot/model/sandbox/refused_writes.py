"""Finding, in a command's output, the paths that it could not write.

The hook imports this module, so it stays light.
"""

import re

_QUOTED = re.compile(r"""['"`\u2018]([^'"`\u2018\u2019\n]+)['"`\u2019]""")
# A path that runs up to the next `: `, as in `sh: 1: cannot create /a b/c: Read-only file system`.
_BARE = re.compile(r"(?:^|\s)((?:/|\.\./)[^\n]*?)(?=: |:?$)")
_OF_A_FOLDER = re.compile(r"mkdir|makedirs|directory|folder|\bdir\b", re.IGNORECASE)
_PYTHON_MKDIR = re.compile(r"\s+(os\.)?mkdir\(|.*, in makedirs$")  # the end of a traceback
_LINES_ABOVE = 4  # cargo and uv name the path first, and the cause below it
_MOST_PATHS = 20


def mentions_refusal(output: str, refusal: str) -> bool:
    """Whether the output has the error of a refused write, for which `refusal` is a pattern."""
    return re.search(refusal, output, re.IGNORECASE) is not None


def refused_paths(output: str, refusal: str) -> list[str]:
    """Return the paths that the output says could not be written. One that was to be a folder ends in a slash."""
    lines = [line[:2000] for line in output.splitlines()]
    paths: list[str] = []
    for number, line in enumerate(lines):
        if not mentions_refusal(line, refusal):
            continue
        path = _last_path(lines[max(0, number - _LINES_ABOVE) : number + 1])
        if path and any(_PYTHON_MKDIR.match(above) for above in lines[max(0, number - 2) : number]):
            path = f"{path.rstrip('/')}/"
        if path and path not in paths:
            paths.append(path)
        if len(paths) == _MOST_PATHS:
            break
    return paths


def _last_path(lines: list[str]) -> str:
    """Return the last path that these lines name, or ""."""
    for line in reversed(lines):
        path = _last_path_in_line(line)
        if path:
            return path
    return ""


def _last_path_in_line(line: str) -> str:
    """Return the last path in the line, or "". It ends in a slash if the line is about a folder."""
    quoted_paths = [text for text in _QUOTED.findall(line) if text.startswith(("/", "../"))]
    paths = quoted_paths or _BARE.findall(line)
    if not paths:
        return ""
    path = str(paths[-1]).rstrip("/")
    is_folder = _OF_A_FOLDER.search(line.replace(path, "")) is not None
    return f"{path}/" if is_folder else path
