"""Acting unasked: watching agents, running their errands, and calling the person.

It may use `features`, `queries` and all below them.
"""
