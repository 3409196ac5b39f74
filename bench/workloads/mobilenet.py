def strides(depth):
    return [1] + 2 * ([2] + [1] * (depth - 1))


def on_jax(inputs, depth, **sizes):
    from jax.nn import relu
    from jax_images import classifying, convolve

    def features(layers, x):
        x = relu(convolve(x, layers[0], 2))
        for depthwise, pointwise, stride in zip(layers[1::2], layers[2::2], strides(depth)):
            x = relu(convolve(relu(convolve(x, depthwise, stride)), pointwise))
        return x

    return classifying(inputs, features)


def on_torch(inputs, depth, compiled=False, **sizes):
    from torch_images import classifying, convolve

    def features(layers, x):
        x = convolve(x, layers[0], 2).relu_()
        for depthwise, pointwise, stride in zip(layers[1::2], layers[2::2], strides(depth)):
            x = convolve(convolve(x, depthwise, stride).relu_(), pointwise).relu_()
        return x

    return classifying(inputs, features, compiled)


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
