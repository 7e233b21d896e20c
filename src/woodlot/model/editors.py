"""How each editor is told which line to open."""

import re


def at_line(editor: str, path: str, line: int) -> list[str]:
    """The arguments. One that opens a window is also told to wait until the file is closed."""
    words = set(re.findall(r"[\w.-]+", editor))
    wait = [] if words & {"--wait", "-w"} else ["--wait"]
    if words & {"code", "code-insiders", "codium", "cursor", "windsurf"}:
        return [*wait, "--goto", f"{path}:{line}"]
    if words & {"subl", "zed"}:
        return [*wait, f"{path}:{line}"]
    if words & {"idea", "pycharm", "webstorm", "goland", "rustrover"}:
        return [*wait, "--line", str(line), path]
    return [f"{path}:{line}"] if words & {"hx", "helix"} else [f"+{line}", path]
