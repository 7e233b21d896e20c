"""Taking a new worktree through set-up and the baseline, to where work may begin.

`steps.prepare` moves a feature through its phases, and runs the repository's hooks around each:

1. Set-up copies the included files and runs the set-up script. `outside_paths` warns of variables and paths that lead
   out of the worktree.
2. `baseline` runs the checks before any work is done, or leaves them to the background.
3. The feature enters `implementing`.

A step that fails blocks the feature and raises `StepFailed`, until a person retries it or passes it with --anyway.
It may use `checks` and all below it.
"""
