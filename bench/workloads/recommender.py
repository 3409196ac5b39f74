def on_jax(inputs, batch, rows, **sizes):
    import jax
    import jax.numpy as jnp
    import numpy
    from jax_steps import stepping

    def start(layers):
        """Each table with its sums of squared gradients."""
        return [(table, numpy.full_like(table, 0.1)) for table in layers[0]]

    def error(users, items, rating):
        return jnp.square((users * items).sum(1) - rating).mean()

    def adagrad(table, sums, ids, gradients):
        """Updates only the rows of `ids`, in place. The gradients of a repeated id are added before they are squared."""
        # The padding is out of range, so the scatters drop it.
        ids, places = jnp.unique(ids, return_inverse=True, size=batch, fill_value=rows)
        gradients = jax.ops.segment_sum(gradients, places, batch)
        sums = sums.at[ids].add(jnp.square(gradients), mode="drop")
        return table.at[ids].add(-0.1 * gradients * jax.lax.rsqrt(sums[ids]), mode="drop"), sums

    def update(state, user, item, rating):
        (users, user_sums), (items, item_sums) = state
        value, (of_users, of_items) = jax.value_and_grad(error, (0, 1))(users[user], items[item], rating)
        return [adagrad(users, user_sums, user, of_users), adagrad(items, item_sums, item, of_items)], value

    return stepping(inputs, start, update)


def on_torch(inputs, compiled=False, **sizes):
    import torch
    from torch.nn.functional import embedding, mse_loss
    from torch_steps import compiled_if, training

    torch.sparse.check_sparse_tensor_invariants.disable()
    # The lookups stay eager, so that their gradients stay sparse.
    error = compiled_if(compiled, lambda users, items, rating: mse_loss((users * items).sum(1), rating))

    def loss(layers, user, item, rating):
        users, items = layers[0]
        return error(embedding(user, users, sparse=True), embedding(item, items, sparse=True), rating)

    # Fused Adagrad takes no sparse gradients.
    return training(inputs, loss, lambda tables: torch.optim.Adagrad(tables, 0.1, initial_accumulator_value=0.1))


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
