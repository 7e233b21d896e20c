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
