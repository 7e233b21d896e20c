"""`revert`: taking a landed feature's change out of its target, and giving the feature back to its agent.

A revert has no way of its own to move a target. It is a feature like any other, which woodlot fills in:

1. `plan` works out the tree without the change, and what was built on it. Nothing has been changed yet.
2. `revert` makes a feature with that tree, approves it for the person, and merges it or opens its pull request.
3. Once that has landed, `reopen` puts the original's whole change on top of the new target, and removes the revert's
   own feature. The supervisor does this step for a pull request, and after a kill.
"""
