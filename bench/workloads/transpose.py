def on_jax(inputs, **sizes):
    from jax_steps import computation

    return computation(lambda x: x.T, inputs)


def on_torch(inputs, **sizes):
    from torch_steps import computation

    return computation(lambda x: x.T.contiguous(), inputs)


def on_numpy(inputs, **sizes):
    x = inputs["x"]
    return lambda step: x.T.copy()
