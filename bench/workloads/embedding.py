def on_jax(inputs, **sizes):
    import jax
    from jax_steps import dense, sparse_cross_entropy, stepping

    def update(layers, x, y):
        (table,), output = layers
        loss = jax.value_and_grad(lambda rows, output: sparse_cross_entropy(dense(rows, output), y), (0, 1))
        value, (of_rows, of_output) = loss(table[x], output)
        return [[table.at[x].add(-0.1 * of_rows)], jax.tree.map(lambda w, g: w - 0.1 * g, output, of_output)], value

    return stepping(inputs, lambda layers: layers, update)


def on_torch(inputs, **sizes):
    from torch.nn.functional import cross_entropy, embedding
    from torch_steps import dense, sgd, training

    def loss(layers, x, y):
        return cross_entropy(dense(embedding(x, layers[0][0], sparse=True), layers[1]), y)

    return training(inputs, loss, sgd(0.1))
