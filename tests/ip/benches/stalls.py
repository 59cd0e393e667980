"""When a side of a bus pauses."""

import random


def pauses(seed):
    """Short and long ones, so that the buffers both fill and drain."""
    dice = random.Random(seed)
    while True:
        yield from [False] * dice.choice([1, 1, 3, 20])
        yield from [True] * dice.choice([1, 1, 2, 12])
