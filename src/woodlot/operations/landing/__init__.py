"""Taking approved features to their target branch, by a merge or a pull request.

`merge` locks the features, each as an `Entry`, and waits for the repository's landing lock. Then:

1. `merge_commit` builds the commit that would land, without touching any checkout. `train` stacks several features'
   commits, so that one run can check them all.
2. `merge_check` requires that commit to pass in a fresh checkout. `check_ahead` runs the same check earlier, while the
   feature waits for review.
3. `last_check` verifies that the commit holds only what was approved.
4. `move_target` moves the branch and its checkout.

`pr` takes steps 2 and 3 before it pushes. `update` brings the target's new commits into a feature.

It may use `review` and all below it.
"""
