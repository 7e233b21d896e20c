"""What woodlot does. This package may use `clients`, `forges`, `store`, `system` and `model`.

A front end makes a `core.fleet.Fleet` for each call, and passes it to a function that is declared with `@operation` or
`@query`. That function returns a typed result or raises a `WoodlotError`, and never prints, prompts or exits. A
`core.workspace.Workspace` pairs the fleet with one feature.

A feature passes through the packages in this order: `spawning` and `features` create it, `setup` prepares its worktree,
`sessions` runs its agent, `review` takes its request and a person's answer, and `landing` brings it to its target.

`repository`, `worktree`, `sandbox` and `checks` serve those steps. `hosts` and `host_side` are the two ends of working
on another machine. `queries` reads state, `supervisor` does background work, `doctor` finds and fixes damage, and
`pairing` lets a browser in.
"""
