def strides(depth):
    return [2 if stage > 0 and block == 0 else 1 for stage in range(3) for block in range(depth)]


def on_jax(inputs, depth, **sizes):
    from jax.nn import relu
    from jax_images import classifying, convolve

    def features(layers, x):
        rest = iter(layers)
        x = relu(convolve(x, next(rest)))
        for stride in strides(depth):
            first, second = next(rest), next(rest)
            shortcut = x if stride == 1 else convolve(x, next(rest), stride)
            x = relu(convolve(relu(convolve(x, first, stride)), second) + shortcut)
        return x

    return classifying(inputs, features)


def on_torch(inputs, depth, compiled=False, **sizes):
    from torch_images import classifying, convolve

    def features(layers, x):
        rest = iter(layers)
        x = convolve(x, next(rest)).relu_()
        for stride in strides(depth):
            first, second = next(rest), next(rest)
            shortcut = x if stride == 1 else convolve(x, next(rest), stride)
            x = convolve(convolve(x, first, stride).relu_(), second).add_(shortcut).relu_()
        return x

    return classifying(inputs, features, compiled)


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
