"""Runs woodlot with a fault at one step: `faults kill|full STEP ARGS...`

A step is anything that changes a file, a ref or an index. Python's audit hook sees each just before it happens.
With no such step left, the command runs to its end, and the exit code is PAST_THE_END.
"""

import errno
import os
import signal
import sys

PAST_THE_END = 99
_CHANGING_GIT = {"update-ref", "add", "read-tree", "checkout-index", "commit-tree", "hook", "merge"}


def _is_step(event, args):
    if event == "subprocess.Popen":
        return not _CHANGING_GIT.isdisjoint(args[1]) or args[1][0] == "/bin/sh"
    if event == "open":
        return str(args[0]).endswith("events.jsonl") and bool(args[2] & os.O_APPEND)
    if event == "os.remove":
        return str(args[0]).endswith((".json", "index.lock"))
    return event in ("os.rename", "os.link", "os.truncate")


def main():
    from woodlot.cli.main import main as woodlot

    fault, remaining = sys.argv.pop(1), int(sys.argv.pop(1))

    def watch(event, args):
        nonlocal remaining
        if not _is_step(event, args) or (fault == "full" and event in ("os.truncate", "os.remove")):
            return
        remaining -= 1
        if remaining == -1 and fault == "kill":
            os.killpg(0, signal.SIGKILL)
        if remaining == -1:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(watch)
    try:
        woodlot()
    except SystemExit as end:
        sys.exit(PAST_THE_END if remaining >= 0 and not end.code else end.code)
