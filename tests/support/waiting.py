import time


def until(condition, explain=lambda: "", timeout=60):
    """Poll until `condition` returns something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {timeout} s\n{explain()}"
        time.sleep(0.1)
    return result
