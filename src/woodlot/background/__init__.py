"""The processes that woodlot starts for itself: the supervisor, its jobs, and the runner in an agent's pane.

Each process runs one job. `__main__` reads the job's name from the command line, and `jobs.load` imports its function
and says which kind of job it is. `__main__` then builds a `Fleet` with the environment that this kind needs, finds
the job's feature if it has one, and calls the function.

Most jobs are operations. Two groups are defined here: `hook_calls` has the work that the hook is too light to do
itself, and `popup` shows a review over an agent's pane.

This package may use all others but `cli` and `hook`.
"""

import gc

gc.set_threshold(200_000)  # collect rarely: the imports that follow make many objects and no garbage
