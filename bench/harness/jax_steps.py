"""Steps on JAX: one jitted call each, with the state donated."""

import jax
import jax.numpy as jnp
import numpy
from peer_inputs import groups

# Every step's result is waited for, so handing it to another thread would only add time.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def computation(function, inputs):
    compiled, arrays = jax.jit(function), jax.device_put(inputs)
    arguments = [arrays[name] for name in function.__code__.co_varnames[: function.__code__.co_argcount]]
    return lambda step: compiled(*arguments).block_until_ready()


def training(inputs, loss, optimizer):
    """Minimises loss(layers, x, y)."""
    start, apply = optimizer

    def update(state, x, y):
        layers, slots = state
        value, gradients = jax.value_and_grad(loss)(layers, x, y)
        return apply(layers, slots, gradients), value

    return stepping(inputs, lambda layers: (layers, start(layers)), update)


def stepping(inputs, start, update):
    """Repeats update(state, *batch), which gives the new state and the loss, from start(layers)."""
    if any(array.dtype == "float64" for array in inputs.values()):
        jax.config.update("jax_enable_x64", True)
    batches = jax.device_put(groups(inputs, "batch"))
    # The state is made in NumPy, since JAX would compile each of those small operations.
    state = jax.device_put(start(groups(inputs, "layer")), may_alias=False)
    compiled = jax.jit(update, donate_argnums=0)

    def step(number):
        nonlocal state
        state, value = compiled(state, *batches[number % len(batches)])
        return value.item()

    return step


def sgd(rate):
    def apply(layers, slots, gradients):
        return jax.tree.map(lambda w, g: w - rate * g, layers, gradients), slots

    return lambda layers: (), apply


def adagrad(rate):
    def apply(layers, sums, gradients):
        sums = jax.tree.map(lambda s, g: s + g * g, sums, gradients)
        return jax.tree.map(lambda w, s, g: w - rate * g * jax.lax.rsqrt(s), layers, sums, gradients), sums

    return lambda layers: jax.tree.map(lambda w: numpy.full_like(w, 0.1), layers), apply


def adam(rate):
    def start(layers):
        zeros = lambda: jax.tree.map(numpy.zeros_like, layers)
        return zeros(), zeros(), numpy.zeros((), layers[0][0].dtype)

    def apply(layers, slots, gradients):
        means, squares, count = slots
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
        squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, gradients)
        count += 1
        size = rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        layers = jax.tree.map(lambda w, m, v: w - size * m / (jnp.sqrt(v) + 1e-8), layers, means, squares)
        return layers, (means, squares, count)

    return start, apply


def dense(x, layer):
    return x @ layer[0] + layer[1]


def cross_entropy(logits, labels):
    return -(jax.nn.log_softmax(logits) * labels).sum(-1).mean()


def sparse_cross_entropy(logits, labels):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[..., None], -1).mean()
