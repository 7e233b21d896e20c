"""What a host does for a controller, beyond woodlot's usual commands.

The controller is the machine that started a feature, and `operations.hosts` is its half of the exchange. It runs
`woodlot guest VERB` over ssh, and `cli/host_calls.py` maps each verb to an operation here. The arguments and results
are in `model/hosts/messages.py`. In the life of a feature:

1. `spawn.start_assignment` creates the feature in the clone that the controller has pushed to, and starts its agent.
2. `reports.report` says how the features are. `changes.preview` previews one, and `decisions.deliver` takes a message.
3. `changes.report_change` describes a feature's change, and makes a commit of it for the controller to fetch.
4. `decisions.apply_notice` applies the controller's decision: the feature goes back to its agent, has landed, or is
   removed.

It may use every other package but `doctor` and `pairing`.
"""
