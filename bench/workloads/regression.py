def loss(layers, x, y):
    weight, bias = layers[0]
    return (x * weight + bias - y) ** 2 / 2


def on_jax(inputs):
    from jax_steps import sgd, training

    return training(inputs, loss, sgd(0.01))


def on_torch(inputs):
    from torch_steps import sgd, training

    return training(inputs, loss, sgd(0.01))
