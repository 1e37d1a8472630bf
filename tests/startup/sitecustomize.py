"""Python runs this first in the processes that tests start, where collecting garbage takes a fifth of the time.

They make few objects besides those of their imports, which never become garbage.
"""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
