"""Waiting for something that happens in the background."""

import time

PATIENCE = 60  # seconds


def until(condition, explain=lambda: "", timeout=None):
    """Poll until `condition` returns something true, and return that. On a timeout, fail with `explain()`."""
    timeout = timeout or PATIENCE
    deadline = time.monotonic() + timeout
    while True:
        asked_at = time.monotonic()
        result = condition()
        if result:
            return result
        assert asked_at < deadline, f"still not true after {timeout} s\n{explain()}"

        # A slow condition is asked less often, or it would take the processor from what it is waiting for.
        duration = time.monotonic() - asked_at
        time.sleep(min(1, 0.1 + 3 * duration))
