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
