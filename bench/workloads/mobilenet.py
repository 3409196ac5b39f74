def on_torch(inputs, depth, compiled=False, **sizes):
    from torch_images import classifying, convolve

    strides = [1] + 2 * ([2] + [1] * (depth - 1))

    def features(layers, x):
        x = convolve(x, layers[0], 2).relu_()
        for depthwise, pointwise, stride in zip(layers[1::2], layers[2::2], strides):
            x = convolve(convolve(x, depthwise, stride).relu_(), pointwise).relu_()
        return x

    return classifying(inputs, features, compiled)


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
