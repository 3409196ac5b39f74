def on_jax(inputs, **sizes):
    from jax_steps import computation

    return computation(lambda a, b: a @ b, inputs)


def on_torch(inputs, **sizes):
    from torch_steps import computation

    return computation(lambda a, b: a @ b, inputs)


def on_numpy(inputs, **sizes):
    import numpy

    a, b = inputs["a"], inputs["b"]
    out = a @ b
    return lambda step: numpy.matmul(a, b, out=out)
