"""The Python side of Bench::PretrainedModel."""

import json
import os


def path(array):
    return os.fsdecode(array.tobytes())


def torch_model(inputs):
    """The configuration, and the weights in PyTorch's own aligned memory."""
    from safetensors.torch import load_file

    weights = load_file(path(inputs["weights"]))
    with open(path(inputs["config"])) as file:
        return json.load(file), {name.removeprefix("transformer."): weights[name].clone() for name in weights}
