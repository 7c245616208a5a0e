"""Tasks that other processes can import."""

import os
import time
from pathlib import Path

from typed_evals import ProviderError, increment_eval_metric


def mixed(number):
    increment_eval_metric("calls", 1)
    if number == 3:
        raise ProviderError("down")
    return -1 if number % 5 == 0 else number


async def mixed_async(number):
    return mixed(number)


def unsendable_at_seven(number):
    return (lambda: None) if number == 7 else number


def hangs_at_one(number):
    time.sleep(60 * (number == 1))
    return number


def dies_once(inputs):
    """Ends its process at case 20, the first time."""
    number, marker = inputs
    time.sleep(0.01)
    if number == 20 and not Path(marker).exists():
        Path(marker).touch()
        os.kill(os.getpid(), 9)
    return mixed(number)
