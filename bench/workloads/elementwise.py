def on_jax(inputs, **sizes):
    from jax.nn import sigmoid, tanh
    from jax_steps import computation

    return computation(lambda a, b, c: tanh(a * b + c) * sigmoid(a), inputs)


def on_torch(inputs, **sizes):
    from torch_steps import computation

    return computation(lambda a, b, c: c.addcmul(a, b).tanh_().mul_(a.sigmoid()), inputs)


def on_numpy(inputs, **sizes):
    import numpy

    a, b, c = inputs["a"], inputs["b"], inputs["c"]
    return lambda step: numpy.tanh(a * b + c) / (1 + numpy.exp(-a))
