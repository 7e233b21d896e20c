"""The commands that people and agents type: `woodlot` and `worktree-state`.

`main` lists the commands, and imports only the module of the one that was typed. `errors.run` then runs it, and turns
any error into a message and an exit code.

A command declares its flags with `options`, and gets a `Fleet` for its caller from `context.open_fleet`. It calls an
operation, through `questions` if a person may have to be asked something. It then prints the result through
`outcome`, `rendering` or `request_view`, which build on `terminal`. A command's docstring is its help.

This package may use all others but `background` and `hook`. From `operations` it calls only the functions that are
declared as an operation or a query.
"""

import gc

gc.set_threshold(200_000)  # collect rarely: the imports that follow make many objects and no garbage
