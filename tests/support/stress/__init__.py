"""Writers take features through their whole lives at once, while processes are killed and lines are cut.

`lives` says what a writer does, `mishaps` what goes wrong, and `audit` what must hold in the end.
None of it uses woodlot's code.
"""
