"""By default the slowest matrices are sampled, so that the suite stays within 20 minutes on two cores."""

import os

THOROUGH = bool(os.environ.get("WOODLOT_TEST_THOROUGH"))


def cases(*always, also=()):
    return [*always, *(also if THOROUGH else ())]
