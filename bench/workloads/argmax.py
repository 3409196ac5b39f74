def on_jax(inputs, axis, **sizes):
    from jax_steps import computation

    return computation(lambda x: x.argmax(axis), inputs)


def on_torch(inputs, axis, **sizes):
    from torch_steps import computation

    return computation(lambda x: x.argmax(axis), inputs)


def on_numpy(inputs, axis, **sizes):
    x = inputs["x"]
    return lambda step: x.argmax(axis)
