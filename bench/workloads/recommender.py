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
