"""Beginning and ending a feature. This package may use `landing` and every package below it.

`create.create` makes a feature from a `new_record.Order`. It drafts the record, takes the lock on the name, stores the
record, and only then makes the branch and the worktree, from one of the `spares` if there is one. `new` adds set-up to
that, `adopt` records a worktree that exists already, and `advance` retries or waives a step that failed.

`remove` has `clean` and `abandon`. Both stop the agent, run the scripts in `clean_up`, and move the worktree and the
branch to the trash (`to_trash`). `gc` deletes them from there once they have expired.

`restore` brings a feature back from the trash. It uses `rebuild` for a worktree that was deleted by hand, and
`restore_checkpoint` to return to earlier files. `on_host` removes and restores features that are on a host.
"""
