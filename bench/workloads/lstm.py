def on_jax(inputs, batch, steps, width, **sizes):
    import jax
    import jax.numpy as jnp
    from jax.nn import sigmoid
    from jax_steps import adam, dense, sparse_cross_entropy, training

    def scan(projected, kernel):
        def step(state, row):
            cell, hidden = state
            admit, forget, candidate, show = jnp.split(row + hidden @ kernel, 4, 1)
            cell = sigmoid(forget) * cell + sigmoid(admit) * jnp.tanh(candidate)
            hidden = sigmoid(show) * jnp.tanh(cell)
            return (cell, hidden), hidden

        zeros = jnp.zeros((batch, width), kernel.dtype)
        return jax.lax.scan(step, (zeros, zeros), projected)[1]

    def forward(projected, kernel):
        hidden, pull_back = jax.vjp(lambda rows: scan(rows, kernel), projected)
        return hidden, (hidden, pull_back)

    def backward(saved, of_hidden):
        """The kernel's gradient is one product after the loop. JAX's own rule adds a whole matrix at every step."""
        hidden, pull_back = saved
        (of_gates,) = pull_back(of_hidden)
        return of_gates, hidden[:-1].reshape(-1, width).T @ of_gates[1:].reshape(-1, 4 * width)

    recur = jax.custom_vjp(scan)
    recur.defvjp(forward, backward)

    def loss(layers, x, y):
        (table,), (kernel, bias), output = layers
        # The inputs' share of the gates is one product before the loop.
        projected = dense(table[x.T.ravel()], (kernel[:width], bias))
        hidden = recur(projected.reshape(steps, batch, -1), kernel[width:])
        return sparse_cross_entropy(dense(hidden.reshape(-1, width), output), y.T.ravel())

    return training(inputs, loss, adam(0.001))


def on_torch(inputs, width, compiled=False, **sizes):
    import torch
    from peer_inputs import groups
    from torch.nn.functional import cross_entropy, embedding
    from torch_steps import adam, compiled_if, dense, stepping, tensor

    (table,), (kernel, bias), output = [[tensor(array) for array in layer] for layer in groups(inputs, "layer")]
    lstm = torch.nn.LSTM(width, width, dtype=kernel.dtype)
    # nn.LSTM has two biases where the model has one, so the second stays at zero.
    weights = {"weight_ih_l0": kernel[:width].T, "weight_hh_l0": kernel[width:].T, "bias_ih_l0": bias}
    lstm.load_state_dict({**weights, "bias_hh_l0": torch.zeros_like(bias)})
    lstm.bias_hh_l0.requires_grad_(False)
    trained = [each.requires_grad_() for each in (table, *output)] + [getattr(lstm, name) for name in weights]

    # torch.compile does not trace nn.LSTM, which is one oneDNN kernel already.
    head = compiled_if(compiled, lambda hidden, y: cross_entropy(dense(hidden.flatten(0, 1), output), y.T.flatten()))
    return stepping(inputs, lambda x, y: head(lstm(embedding(x.T, table))[0], y), adam(0.001)(trained))


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
