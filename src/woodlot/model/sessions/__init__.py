"""What woodlot knows about agents, what it says to them, and what it makes of their reports.

`known_clients` describes each agent's client. A session begins with a prompt from `prompts`, and works through the
stages in `pipeline`.

While it runs, its hook appends to two logs. `activity` folds the first into an `ActivityState` (working, idle or
waiting), and `turns` reads from the second what the agent said at the end of each turn. An agent that is waiting may
be at a dialog (`question`), at a usage limit (`usage_limits`), or stuck where no hook can see it (`stalls`).
"""
