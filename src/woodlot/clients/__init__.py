"""How each coding agent is launched, resumed and hooked.

It may use `store`, `system` and `model`.
"""
