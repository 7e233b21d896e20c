"""Recognising files that tools make: caches and builds, editor and OS files, lock files and generated code.

A review names lock files and generated code, but does not open them.
"""

import re

_OUTPUT = (
    r"(^|/)(__pycache__|node_modules|target|htmlcov|coverage|\.venv|\.tox|\.nyc_output|\.\w*cache|[^/]*\.egg-info)/"
    r"|(^|/)\.coverage[^/]*$|\.(pyc|tsbuildinfo)$"
)
_EDITOR_OR_OS_FILE = (
    r"(^|/)(\.DS_Store|Thumbs\.db|[Dd]esktop\.ini|\._[^/]+|\.[^/]+\.sw[m-p]|\.#[^/]+|\.nfs[0-9a-f]{8,})$"
)

# The comment by which a file says that it is generated.
MARK = r"@generated|[Gg]enerated (by|from|with|file|code).*(DO NOT|[Dd]o not) (EDIT|edit|modify)"
MARK_LINES = 5  # the comment must be within this many lines of the top
_LOCK_FILE = (
    r"(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum|Package\.resolved"
    r"|pylock\.toml|[\w.-]+\.(lock|lockb|lockfile|lock\.hcl))"
)
_GENERATED = r".*(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.g\.dart)"


def is_tool_output(path: str) -> bool:
    """Whether the path looks like part of a cache, a build or a report."""
    return re.search(_OUTPUT, path) is not None


def is_editor_or_os_file(path: str) -> bool:
    """Whether the path is one that a file manager or an editor leaves behind, such as `.DS_Store`."""
    return re.search(_EDITOR_OR_OS_FILE, path) is not None


def kind_by_name(path: str) -> str:
    """Return "lock file" or "generated" if the file's name shows it to be one, and otherwise ""."""
    name = path.rpartition("/")[2]
    if re.fullmatch(_LOCK_FILE, name):
        return "lock file"
    if re.fullmatch(_GENERATED, name):
        return "generated"
    return ""
