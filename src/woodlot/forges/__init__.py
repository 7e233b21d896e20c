"""Where pull requests and issues live. `forge.py` is the interface, and `catalog.py` chooses who meets it.

It may use `store`, `system` and `model`.
"""
