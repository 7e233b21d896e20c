"""What woodlot does, one verb to a file. Nothing here prints, prompts or exits.

It may use `agents`, `store`, `system` and `model`.
"""
