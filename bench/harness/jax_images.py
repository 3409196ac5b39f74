"""The JAX side of Bench::ImageModel."""

import jax
import jax.numpy as jnp
from jax_steps import adam, dense, sparse_cross_entropy, training

PIXEL_AXES = 0, 1, 2


def classifying(inputs, features):
    """Trains features(layers, images), followed by a mean over the image and a dense layer."""

    def loss(layers, x, y):
        pooled = features(layers[:-1], x).mean((1, 2))
        return sparse_cross_entropy(dense(pooled, layers[-1]), y)

    return training(inputs, loss, adam(0.001))


def convolve(x, layer, stride=1):
    """A full or depthwise convolution, then batch norm."""
    kernel, scale, offset = layer
    if kernel.shape[0] == 1:
        x = pointwise(x, kernel, stride)
    elif kernel.shape[3] == 1:
        x = depthwise(x, kernel, stride)
    else:
        x = jax.lax.conv_general_dilated(x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
    return batch_norm(x, scale, offset)


def pointwise(x, kernel, stride):
    """As a matrix product, which needs no patches."""
    x = jax.lax.slice(x, (0, 0, 0, 0), x.shape, (1, stride, stride, 1))
    product = x.reshape(-1, x.shape[3]) @ kernel[0, 0]
    return product.reshape(*x.shape[:3], -1)


def depthwise(x, kernel, stride):
    """As a sum of shifted images, which XLA fuses. Its grouped convolution is slow on a CPU."""
    size = kernel.shape[0]
    padding = jax.lax.padtype_to_pads(x.shape[1:3], (size, size), (stride, stride), "SAME")
    padded = jnp.pad(x, [(0, 0), *padding, (0, 0)])
    batch, height, width, channels = padded.shape

    def shifted(row, column):
        end = batch, height - size + 1 + row, width - size + 1 + column, channels
        return jax.lax.slice(padded, (0, row, column, 0), end, (1, stride, stride, 1))

    return sum(shifted(row, column) * kernel[row, column, :, 0] for row in range(size) for column in range(size))


def batch_norm(x, scale, offset):
    """Takes both moments from the image itself, as Flax does, so that neither waits for the other."""
    mean = x.mean(PIXEL_AXES)
    variance = jnp.square(x).mean(PIXEL_AXES) - jnp.square(mean)
    factor = scale * jax.lax.rsqrt(variance + 1e-5)
    return x * factor + (offset - mean * factor)
