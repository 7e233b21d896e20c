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
    """Whether an audit event announces a change to a file, a ref or an index."""
    if event == "subprocess.Popen":
        return not _CHANGING_GIT.isdisjoint(args[1]) or args[1][0] == "/bin/sh"
    if event == "open":
        return str(args[0]).endswith("events.jsonl") and bool(args[2] & os.O_APPEND)
    if event == "os.remove":
        return str(args[0]).endswith((".json", "index.lock"))
    return event in ("os.rename", "os.link", "os.truncate")


def main():
    from woodlot.cli.main import main as woodlot  # pytest imports this module only for its constant

    fault = sys.argv.pop(1)
    steps_left = int(sys.argv.pop(1))

    def inject_fault(event, args):
        nonlocal steps_left
        if not _is_step(event, args):
            return
        if fault == "full" and event in ("os.truncate", "os.remove"):
            return  # these work on a full disk

        steps_left -= 1
        if steps_left != -1:
            return
        if fault == "kill":
            os.killpg(0, signal.SIGKILL)
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(inject_fault)
    try:
        woodlot()
    except SystemExit as end:
        if steps_left >= 0 and not end.code:
            sys.exit(PAST_THE_END)
        raise
