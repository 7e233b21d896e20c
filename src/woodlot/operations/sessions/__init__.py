"""Running an agent and talking to it: its pane, its messages, its stages and its hold on a feature.

1. `launch` starts a tmux session whose pane runs `runner`. `resume` does the same for an agent that has stopped.
2. `runner` finishes set-up (or lets it go on meanwhile: `early_start`), builds the command line (`first_prompt`), and
   starts the agent, in a sandbox if it can (`confine`, `relay`).
3. While the agent runs, `activity` and `stalls` add to its activity log what its hooks do not report.
4. `send` and `ask` put messages in the feature's outbox, and `deliver` types them into the pane. `questions` answers
   the agent's dialogs, and `stages` moves it from one stage to the next.
5. `stop` ends the run.

`claim` binds an agent that a person started by hand to a feature. The package may use `setup` and all below it.
"""
