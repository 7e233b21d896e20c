"""Running an agent and talking to it: its pane, its messages, its stages and its hold on a feature.

It may use `preparation` and all below it.
"""
