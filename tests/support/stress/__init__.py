"""Writers take features through their whole lifecycle at once, while processes are killed and connections cut.

`run` starts the writers, `lifecycle` says what each does, `killer` what goes wrong, and `audit` what must hold
in the end.
None of it uses woodlot's code.
"""
