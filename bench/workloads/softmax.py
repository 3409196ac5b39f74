def on_jax(inputs, **sizes):
    from jax.nn import softmax
    from jax_steps import computation

    return computation(lambda x: softmax(x), inputs)


def on_torch(inputs, **sizes):
    from torch_steps import computation

    return computation(lambda x: x.softmax(-1), inputs)


def on_numpy(inputs, **sizes):
    import numpy

    x = inputs["x"]
    out = numpy.empty_like(x)

    def step(number):
        numpy.exp(numpy.subtract(x, x.max(-1, keepdims=True), out=out), out=out)
        return numpy.divide(out, out.sum(-1, keepdims=True), out=out)

    return step
