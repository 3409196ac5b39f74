def on_jax(inputs, batch, steps, scale):
    import jax.numpy as jnp
    from jax_steps import adagrad, dense, sparse_cross_entropy, training

    def loss(layers, x, y):
        cell, output = layers
        state, logits = jnp.zeros((batch, len(cell[1]))), []
        for step in range(steps):
            state = jnp.tanh(dense(jnp.concatenate([x[:, step : step + 1], state], 1), cell))
            logits.append(dense(state, output))
        return sparse_cross_entropy(jnp.stack(logits, 1), y)

    return training(inputs, loss, adagrad(0.3))


def on_torch(inputs, batch, steps, scale):
    import torch
    from torch.nn.functional import cross_entropy
    from torch_steps import adagrad, dense, training

    def loss(layers, x, y):
        cell, output = layers
        state, logits = torch.zeros(batch, len(cell[1])), []
        for column in x.split(1, 1):
            state = dense(torch.cat([column, state], 1), cell).tanh()
            logits.append(dense(state, output))
        return cross_entropy(torch.stack(logits, 2), y)

    return training(inputs, loss, adagrad(0.3))
