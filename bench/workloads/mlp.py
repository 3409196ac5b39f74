def on_jax(inputs, **sizes):
    from jax.nn import relu
    from jax_steps import adam, cross_entropy, dense, training

    def loss(layers, x, y):
        for layer in layers[:-1]:
            x = relu(dense(x, layer))
        return cross_entropy(dense(x, layers[-1]), y)

    return training(inputs, loss, adam(0.001))


def on_torch(inputs, **sizes):
    from torch.nn.functional import cross_entropy
    from torch_steps import adam, dense, training

    def loss(layers, x, y):
        for layer in layers[:-1]:
            x = dense(x, layer).relu_()
        return cross_entropy(dense(x, layers[-1]), y)

    return training(inputs, loss, adam(0.001))
