"""A feature's record, its names, and the forms in which it is shown.

`record.Feature` is what the registry stores for one piece of work, and `lifecycle.Phase` says how far it has got.
`names` checks and derives its names, and `addresses` decides which feature a typed name means.

When a record is saved, `events` derives the events from the change, `history` describes who made it, and
`status_values` gives the content of the worktree's status file. When a feature is listed, `display_state` reduces the
record and what was observed to one state and a next command, and `view` holds the result that is printed.
"""
