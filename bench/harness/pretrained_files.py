"""The Python side of Bench::PretrainedModel."""

import os


def path(array):
    return os.fsdecode(array.tobytes())
