"""Taking a new worktree through set-up and the baseline, to where work may begin.

It may use `checks` and all below it.
"""
