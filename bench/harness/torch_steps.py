"""Steps on PyTorch, run eagerly."""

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
    batches = [[tensor(array) for array in batch] for batch in groups(inputs, "batch")]
    layers = [[arrange(tensor(array)).requires_grad_() for array in layer] for layer in groups(inputs, "layer")]
    optimizer = optimizer([weights for layer in layers for weights in layer])

    def step(number):
        optimizer.zero_grad()
        value = loss(layers, *batches[number % len(batches)])
        value.backward()
        optimizer.step()
        return value.item()

    return step


def sgd(rate):
    return lambda weights: torch.optim.SGD(weights, rate)


def adagrad(rate):
    return lambda weights: torch.optim.Adagrad(weights, rate, initial_accumulator_value=0.1, fused=True)


def adam(rate):
    return lambda weights: torch.optim.Adam(weights, rate, fused=True)


def dense(x, layer):
    return torch.addmm(layer[1], x, layer[0])
