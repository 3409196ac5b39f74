def on_jax(inputs, **sizes):
    from jax.lax import while_loop
    from jax_steps import computation

    def run(n):
        return while_loop(lambda state: state[0] < n, lambda state: (state[0] + 1, state[1] * 0.99999 + 1), (0, 0.0))[1]

    return computation(run, inputs)
