STRIDES = 1, 2, 2


def on_jax(inputs, **sizes):
    from jax.lax import conv_general_dilated
    from jax.nn import relu
    from jax_steps import adam, cross_entropy, dense, training

    def loss(layers, x, y):
        for (kernel, bias), stride in zip(layers, STRIDES):
            x = conv_general_dilated(x, kernel, (stride, stride), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC"))
            x = relu(x + bias)
        return cross_entropy(dense(relu(dense(x.reshape(len(x), -1), layers[-2])), layers[-1]), y)

    return training(inputs, loss, adam(0.001))


def on_torch(inputs, **sizes):
    import torch
    from torch.nn.functional import conv2d, cross_entropy, pad
    from torch_steps import adam, dense, training

    def arrange(weights):
        return weights.permute(3, 2, 0, 1).clone(memory_format=torch.channels_last) if weights.ndim == 4 else weights

    def convolve_same(x, kernel, bias, stride):
        padding = max(kernel.shape[-1] - (x.shape[-1] % stride or stride), 0)
        # conv2d pads evenly, and SAME puts an odd row and column at the end.
        return conv2d(pad(x, (0, 1, 0, 1)) if padding % 2 else x, kernel, bias, stride, padding // 2)

    def loss(layers, x, y):
        x = x.permute(0, 3, 1, 2)
        for layer, stride in zip(layers, STRIDES):
            x = convolve_same(x, *layer, stride).relu_()
        return cross_entropy(dense(dense(x.permute(0, 2, 3, 1).flatten(1), layers[-2]).relu_(), layers[-1]), y)

    return training(inputs, loss, adam(0.001), arrange)
