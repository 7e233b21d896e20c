"""The processes that woodlot starts for itself: the supervisor, its jobs, and an agent's pane.

It may use all but `cli` and `hook`.
"""

import gc

gc.set_threshold(200_000)  # before the imports, which make many objects and no garbage
