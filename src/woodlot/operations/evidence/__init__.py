"""Measuring whether a green change is true, by running its check on other trees.

1. `request` notes in the feature's record which change is to be measured, and reads the result for a review.
2. The supervisor then runs `measure`. It reads the change (`trees`), and takes the measurements in order.
3. `runner` runs the check on one tree, in a fresh checkout, and shares the result between features. `probe/` holds the
   scripts that make the project's test runners report.

`model/evidence` turns the runs into findings. Nothing here reaches the check's history, so it cannot sway the gate.
"""
