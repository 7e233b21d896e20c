"""Acting unasked: watching agents, answering their requests, and calling the person.

It may use `landing` and all below it.
"""
