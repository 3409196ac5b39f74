LAYERS_IN_BLOCK = 6

# JAX has no fused attention for a CPU. Taking this many queries at a time skips most of the scores that the mask hides.
QUERIES_AT_ONCE = 256


def on_jax(inputs, batch, tokens, width, heads, depth, words):
    import jax
    import jax.numpy as jnp
    from jax_steps import adam, dense, sparse_cross_entropy, training

    def norm(x, layer):
        return jax.nn.standardize(x, epsilon=1e-5) * layer[0] + layer[1]

    def attend_from(start, q, k, v):
        end = min(start + QUERIES_AT_ONCE, tokens)
        scores = q[:, :, start:end] @ k[:, :, :end].mT
        visible = jnp.arange(end) <= jnp.arange(start, end)[:, None]
        return jax.nn.softmax(jnp.where(visible, scores, -jnp.inf)) @ v[:, :, :end]

    def attend(projected):
        q, k, v = projected.reshape(batch, tokens, 3, heads, -1).transpose(2, 0, 3, 1, 4)
        q = q * (width // heads) ** -0.5
        parts = [attend_from(start, q, k, v) for start in range(0, tokens, QUERIES_AT_ONCE)]
        return jnp.concatenate(parts, 2).transpose(0, 2, 1, 3).reshape(-1, width)

    def loss(layers, x, y):
        table, positions = layers[0]
        x = (table[x] + positions).reshape(-1, width)
        for first in range(1, 1 + depth * LAYERS_IN_BLOCK, LAYERS_IN_BLOCK):
            attention_norm, projection, merge, mlp_norm, widen, narrow = layers[first : first + LAYERS_IN_BLOCK]
            x = x + dense(attend(dense(norm(x, attention_norm), projection)), merge)
            x = x + dense(jax.nn.gelu(dense(norm(x, mlp_norm), widen), approximate=False), narrow)
        return sparse_cross_entropy(dense(norm(x, layers[-2]), layers[-1]), y.ravel())

    return training(inputs, loss, adam(0.001))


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
