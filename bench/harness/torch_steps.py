"""Steps on PyTorch."""

from functools import partial
from itertools import count
from math import sqrt

import torch
from peer_inputs import groups

# As the other contenders do. Adam's averages decay into subnormals, which are slow.
torch.set_flush_denormal(True)


def tensor(array):
    """A copy in PyTorch's own aligned memory. Indices become the int64 that it wants."""
    return torch.tensor(array, dtype=torch.int64 if array.dtype.kind == "i" else None)


def computation(function, inputs):
    tensors = {name: tensor(array) for name, array in inputs.items()}
    return lambda step: function(**tensors)


def training(inputs, loss, optimizer, arrange=lambda weights: weights):
    """Minimises loss(layers, x, y). arrange puts initial weights in the layout that PyTorch wants."""
    layers = [[arrange(tensor(array)).requires_grad_() for array in layer] for layer in groups(inputs, "layer")]
    return stepping(inputs, partial(loss, layers), optimizer([weights for layer in layers for weights in layer]))


def stepping(inputs, loss, optimizer):
    """Minimises loss(x, y) with an optimizer that already has the weights."""
    batches = [[tensor(array) for array in batch] for batch in groups(inputs, "batch")]

    def step(number):
        optimizer.zero_grad()
        value = loss(*batches[number % len(batches)])
        value.backward()
        optimizer.step()
        return value.item()

    return step


def compiled_if(compiled, function):
    """Compiles the forward and the backward pass. The optimizer is one fused kernel already."""
    return torch.compile(function, dynamic=False) if compiled else function


def sgd(rate):
    return lambda weights: torch.optim.SGD(weights, rate)


def adagrad(rate):
    return lambda weights: torch.optim.Adagrad(weights, rate, initial_accumulator_value=0.1, fused=True)


def adam(rate):
    """TensorFlow's Adam, which adds epsilon before the second moment's bias is corrected. PyTorch's adds it after."""

    def build(weights):
        optimizer, steps = torch.optim.Adam(weights, rate, fused=True), count(1)
        optimizer.register_step_pre_hook(lambda *_: optimizer.param_groups[0].update(eps=1e-8 / sqrt(1 - 0.999 ** next(steps))))
        return optimizer

    return build


def dense(x, layer):
    return torch.addmm(layer[1], x, layer[0])
