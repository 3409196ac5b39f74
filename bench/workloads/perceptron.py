def on_jax(inputs, **sizes):
    from jax.nn import sigmoid
    from jax_steps import cross_entropy, dense, sgd, training

    def loss(layers, x, y):
        return cross_entropy(dense(sigmoid(dense(x, layers[0])), layers[1]), y)

    return training(inputs, loss, sgd(0.01))


def on_torch(inputs, **sizes):
    from torch.nn.functional import cross_entropy
    from torch_steps import dense, sgd, training

    def loss(layers, x, y):
        return cross_entropy(dense(dense(x, layers[0]).sigmoid(), layers[1]), y)

    return training(inputs, loss, sgd(0.01))
