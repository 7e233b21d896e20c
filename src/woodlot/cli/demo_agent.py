"""The demo's scripted agent. Like a real client, it asks woodlot's hook before each write."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from woodlot.store.home import Home
from woodlot.store.launchers import hook_command

# Feature -> the text that its agent writes, and its commit message.
_WORK = {
    "greeting": ("Welcome to the shop!", "Add a greeting"),
    "prices": ("Ten or more cost a tenth less.", "Give a discount on ten or more"),
    "hours": ("Open 9:00 to 23:00", "Add opening hours"),
    "add-menu": ("See prices.md", "Add a menu"),
}

_DISCOUNT = """\
def total(price, count):
    if count >= 10:
        full_price = price * count
        discount = full_price // 10
        return full_price - discount
    return price * count"""
_DISCOUNT_TEST = """\
import unittest

from prices import total


class Discount(unittest.TestCase):
    def test_discount(self):
        self.assertEqual(total(300, {count}), {expected})"""


def _write_if_allowed(path: Path, text: str) -> None:
    """Write the file if woodlot's hook allows that. Otherwise save the hook's reason for the demo to show."""
    call = {"hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": {"file_path": str(path)}}
    hook = ["sh", "-c", hook_command(Home.locate(os.environ), "claude")]
    denial = subprocess.run(hook, input=json.dumps(call), capture_output=True, text=True, check=True).stdout
    if denial:
        reason = json.loads(denial)["hookSpecificOutput"]["permissionDecisionReason"]
        (Path.home() / "said/denial").write_text(reason)
    else:
        path.write_text(f"{text}\n")


def main(prompt: str) -> None:
    """Write the feature's file, submit it, and wait until the review is over."""
    name = os.environ["WOODLOT_FEATURE"]
    text, message = _WORK.get(name, ("A scripted agent wrote this.", f"Add {name}"))
    if name == "prices":
        # This write is in the main checkout, so that the demo can show the guard refusing it.
        _write_if_allowed(Path(os.environ["REPO_ROOT"], "prices.md"), text)
        # Its first test misses the discount, until a finding comes back as a comment.
        count, expected = (10, 2700) if "woodlot measured" in prompt else (3, 900)
        _write_if_allowed(Path.cwd() / "prices.py", _DISCOUNT)
        _write_if_allowed(
            Path.cwd() / "test_discount.py", _DISCOUNT_TEST.format(count=count, expected=expected)
        )

    if "18:00" in prompt:
        text = text.replace("23:00", "18:00")
    _write_if_allowed(Path.cwd() / f"{name}.md", text)
    subprocess.run(["woodlot", "ready", "-m", message], check=True)

    # After feedback, woodlot runs this program again with the feedback as its prompt.
    while "human-manual-review" in Path("worktree-status.toml").read_text():
        time.sleep(0.2)
    time.sleep(0.5)


if __name__ == "__main__":
    main(Path(sys.argv[1]).read_text(encoding="utf-8"))
