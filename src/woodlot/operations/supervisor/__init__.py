"""Acting unasked: watching agents, running their errands, and calling the person.

It may use `landing` and all below it.
"""
