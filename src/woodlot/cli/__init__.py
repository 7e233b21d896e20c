"""The commands that people and agents type.

It may use all but `background` and `hook`, and reaches `operations` only through what they declare.
"""

import gc

gc.set_threshold(200_000)  # before the imports, which make many objects and no garbage
