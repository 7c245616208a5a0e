"""Names a run. The pytest plugin needs this before it may load anything else."""

import os
import time


def new_run_id() -> str:
    return f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(3).hex()}"
