"""The web page, and the API behind it. A front end: it proves who is calling, and has no rules of its own.

It may use `operations` and all below it.
"""
