"""The demo's scripted agent. Like a real client, it asks woodlot's hook before each write."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from woodlot.store.home import Home
from woodlot.store.launchers import hook_command

_WORK = {
    "greeting": ("Welcome to the shop!", "Add a greeting"),
    "prices": ("Tea: 3.00", "Add a price list"),
    "hours": ("Open 9:00 to 23:00", "Add opening hours"),
    "add-menu": ("See prices.md", "Add a menu"),
}


def _write(path: Path, text: str) -> None:
    call = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": str(path)}}
    hook = ["sh", "-c", hook_command(Home.locate(os.environ), "claude")]
    if reply := subprocess.run(
        hook, input=json.dumps(call), capture_output=True, text=True, check=True
    ).stdout:
        (Path.home() / "said/denial").write_text(
            json.loads(reply)["hookSpecificOutput"]["permissionDecisionReason"]
        )
    else:
        path.write_text(f"{text}\n")


def main(prompt: str) -> None:
    name = os.environ["WOODLOT_FEATURE"]
    text, message = _WORK.get(name, ("A scripted agent wrote this.", f"Add {name}"))
    if name == "prices":
        _write(Path(os.environ["REPO_ROOT"], "prices.md"), text)
    _write(Path.cwd() / f"{name}.md", text.replace("23:00", "18:00") if "18:00" in prompt else text)
    subprocess.run(["woodlot", "ready", "-m", message], check=True)
    # It stays until the review is over. After feedback, woodlot runs it again with that as its prompt.
    while "human-manual-review" in Path("worktree-status.toml").read_text():
        time.sleep(0.2)
    time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text(encoding="utf-8"))
