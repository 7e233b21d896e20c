"""Reading a file of tasks, as people and planning tools write them, for `spawn --from`.

`reading.read_task_list` returns a `TaskList`: the `Task`s, and a note for whatever else the file holds.

- `taskmaster` reads Taskmaster's JSON, which states everything outright.
- `markdown` reads the rest. `outline` finds the headings and list items, and `items` reads those that are tasks.
  `context` then decides which other lines each task's agent is given, and `order` which tasks each one waits for.
"""
