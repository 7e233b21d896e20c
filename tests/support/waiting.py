import time

PATIENCE = 60  # seconds


def until(condition, explain=lambda: "", timeout=None):
    """Poll until `condition` returns something true, and return that."""
    timeout = timeout or PATIENCE
    deadline = time.monotonic() + timeout
    while True:
        asked = time.monotonic()
        if result := condition():
            return result
        assert asked < deadline, f"still not true after {timeout} s\n{explain()}"
        # A condition that runs a command would take the processor from what it is waiting for.
        time.sleep(min(1, 0.1 + 3 * (time.monotonic() - asked)))
