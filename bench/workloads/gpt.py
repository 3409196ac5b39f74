LAYERS_IN_BLOCK = 6


def on_torch(inputs, batch, tokens, width, heads, depth, words, compiled=False):
    from torch.nn.functional import cross_entropy, embedding, gelu, layer_norm, scaled_dot_product_attention
    from torch_steps import adam, compiled_if, dense, training

    def norm(x, layer):
        return layer_norm(x, (width,), layer[0], layer[1])

    def attend(projected):
        q, k, v = [part.view(batch, tokens, heads, -1).transpose(1, 2) for part in projected.split(width, 1)]
        return scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).reshape(-1, width)

    def loss(layers, x, y):
        x = (embedding(x, layers[0][0]) + layers[0][1]).view(-1, width)
        for first in range(1, 1 + depth * LAYERS_IN_BLOCK, LAYERS_IN_BLOCK):
            attention_norm, projection, merge, mlp_norm, widen, narrow = layers[first : first + LAYERS_IN_BLOCK]
            x = x + dense(attend(dense(norm(x, attention_norm), projection)), merge)
            x = x + dense(gelu(dense(norm(x, mlp_norm), widen)), narrow)
        return cross_entropy(dense(norm(x, layers[-2]), layers[-1]), y.flatten())

    return training(inputs, compiled_if(compiled, loss), adam(0.001))


def on_torch_compile(inputs, **sizes):
    return on_torch(inputs, compiled=True, **sizes)
