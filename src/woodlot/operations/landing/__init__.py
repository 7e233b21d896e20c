"""Taking approved features to their target branch, by a merge or a pull request.

A feature lands only if its approval still holds, the very commit that would land passes its check in a fresh checkout
(or a person says --anyway), and that commit brings nothing but what was approved. A merge takes these steps:

1. `merge` locks each feature as a `MergeEntry`, confirms its approval, and waits for the repository's landing lock.
2. `train` lands one feature, or several with one run of the check, through steps 3 to 6.
3. `merge_commit` builds the commit that would land, without touching any checkout.
4. `require_pass` decides whether the result of its check (`merge_check`) lets it land. A conflict, or a failure that is
   the change's fault, goes to `reject`, which sends the feature back. Any other refusal keeps the approval.
5. `verify_approved` confirms, independently of step 3, that the commit holds only what was approved.
6. `move_target` moves the branch by compare-and-swap. If someone else has moved it, step 3 begins again.

`group_merge` takes the same steps for a feature across repositories, each for all of them before the next.

`check_ahead` runs step 3 and the check while a request waits for review, so that a merge can reuse the pass. `pr` takes
steps 4 and 5 before it pushes, and `pr_poll` follows the pull request. `update` brings the target's new commits into a
feature, and `conflicts` forecasts which features will conflict. It may use `review` and all below it.
"""
