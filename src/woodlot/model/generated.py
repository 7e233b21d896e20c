"""Files that a program wrote, which a review names and does not open."""

import re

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
