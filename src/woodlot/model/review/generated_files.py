"""Files that tools make, known by their names."""

import re

_OUTPUT = (
    r"(^|/)(__pycache__|node_modules|target|htmlcov|coverage|\.venv|\.tox|\.nyc_output|\.\w*cache|[^/]*\.egg-info)/"
    r"|(^|/)\.coverage[^/]*$|\.(pyc|tsbuildinfo)$"
)
_LITTER = (
    r"(^|/)(\.DS_Store|Thumbs\.db|[Dd]esktop\.ini|\._[^/]+|\.[^/]+\.sw[m-p]|\.#[^/]+|\.nfs[0-9a-f]{8,})$"
)


def is_tool_output(path: str) -> bool:
    """A cache, a build or a report."""
    return re.search(_OUTPUT, path) is not None


def is_litter(path: str) -> bool:
    """Left by a file manager or an editor that only looked."""
    return re.search(_LITTER, path) is not None


# FOLDED IN: Files that a program wrote, which a review names and does not open.

MARK = r"@generated|[Gg]enerated (by|from|with|file|code).*(DO NOT|[Dd]o not) (EDIT|edit|modify)"
MARK_LINES = 5  # how near the top it must be

_LOCK_FILE = (
    r"(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|packages\.lock\.json|go\.sum|Package\.resolved"
    r"|pylock\.toml|[\w.-]+\.(lock|lockb|lockfile|lock\.hcl))"
)
_GENERATED = r".*(\.min\.(js|css)|\.(js|css)\.map|_pb2(_grpc)?\.pyi?|\.pb\.(go|cc|h)|\.g\.dart)"


def by_name(path: str) -> str:
    """What kind of such file it is, if its name tells."""
    name = path.rpartition("/")[2]
    return (
        "lock file" if re.fullmatch(_LOCK_FILE, name) else "generated" * bool(re.fullmatch(_GENERATED, name))
    )
