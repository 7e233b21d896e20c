"""The background process that acts unasked: it watches agents, runs their requests, and notifies the person.

`loop.Supervisor` makes a pass twice a second, and exits once nothing needs watching. In each pass:

1. An `Observer` (`observe`) gathers what is true of each feature.
2. `model.supervisor.decisions` chooses the actions.
3. A quick action is done at once. A slow one becomes a job in a process of its own: `agent_requests` runs an agent's
   `ready`, `revise`, `update` or `dev`, `background_checks` runs the checks that nobody waits for, `notify` calls the
   person, and `watch_hosts` follows the features on hosts.
4. `JobDeaths` (`job_deaths`) counts the jobs that died, and reports those that keep dying.

It may use `features`, `queries` and all below them.
"""
