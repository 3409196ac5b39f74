"""The PyTorch side of Bench::ImageModel.

At stride 2, SAME pads an even image at its end and conv2d at its start. Mirroring the images and the filters beforehand
makes the two agree, so PyTorch pays for no padded copy. The mean over the image hides the mirroring.
"""

import numpy
import torch
from torch.nn.functional import batch_norm, conv2d, cross_entropy
from torch_steps import adam, compiled_if, dense, training


def classifying(inputs, features, compiled):
    """Trains features(layers, images), followed by a mean over the image and a dense layer."""

    def loss(layers, x, y):
        return cross_entropy(dense(features(layers[:-1], x.permute(0, 3, 1, 2)).mean((2, 3)), layers[-1]), y)

    inputs = {name: mirrored(name, array) if array.ndim == 4 else array for name, array in inputs.items()}
    return training(inputs, compiled_if(compiled, loss), adam(0.001), arrange)


def mirrored(name, array):
    """In place, so that PyTorch's peak memory holds no second copy of the inputs."""
    array[...] = numpy.flip(array, (0, 1) if name.startswith("layer") else (1, 2))
    return array


def arrange(weights):
    if weights.ndim != 4:
        return weights
    depthwise = weights.shape[3] == 1
    return weights.permute((2, 3, 0, 1) if depthwise else (3, 2, 0, 1)).clone(memory_format=torch.channels_last)


def convolve(x, layer, stride=1):
    """A full or depthwise convolution, then batch norm."""
    kernel, scale, offset = layer
    if kernel.shape[-1] == 1 and stride == 2 and x.shape[-1] % 2 == 0:
        # The even pixels of the image are the odd ones of its mirror. Slicing as NHWC keeps the gradient channels-last.
        x, stride = x.permute(0, 2, 3, 1)[:, 1::2, 1::2].permute(0, 3, 1, 2), 1
    x = conv2d(x, kernel, None, stride, kernel.shape[-1] // 2, groups=x.shape[1] // kernel.shape[1])
    return batch_norm(x, None, None, scale, offset, training=True, eps=1e-5)
