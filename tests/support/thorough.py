"""The slowest matrices are sampled, and tests marked `thorough` left out, unless WOODLOT_TEST_THOROUGH=1."""

import os

THOROUGH = bool(os.environ.get("WOODLOT_TEST_THOROUGH"))


def cases(*always, also=()):
    """Return the cases that always run, followed in a thorough run by those in `also`."""
    if THOROUGH:
        return [*always, *also]
    return list(always)
