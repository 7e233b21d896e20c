"""The gate: submitting a change for review, showing it to a person, and recording their answer.

A request is a change as it was submitted: its base, tree, parents and message, with the result of its check. It is
stored in the feature's record as a `Review`, and shown as a `request.ReviewRequest`. In the life of a request:

1. `ready` runs the `gate.Gate`, which stages the worktree, runs git's hooks and the check, and freezes the tree.
2. `request` shows it, with `notes`, `conflicts` and the `discussion`. If the worktree has changed, step 1 runs again.
3. A person writes `comments` or asks for a `second_opinion`, and may drop or edit parts of it (`amend`).
4. `revise` sends it back to its agent, or `approve` commits exactly what was shown.
5. `approved` tells `landing` whether that approval still holds.

`location` hides whether the worktree is on this machine or on a host. It may use `sessions` and all below it.
"""
