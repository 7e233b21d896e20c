"""The values that pass between a controller and its hosts.

The controller is the machine that started a feature, and has the review gate. A host is another machine, which has
that feature's worktree and runs its agent.

`messages` has their protocol. The controller starts a feature with an `Assignment`, and then sends an `Inquiry` to
get each `Report`. When the feature reaches review, a report carries an `Offer` of its change. The controller's
decisions go back as a `Notice`. `shared_results` has the results of commands that run on either machine.
"""
