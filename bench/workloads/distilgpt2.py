def on_torch(inputs, prompt, tokens):
    """Plain functions and a key and value cache that is written in place, without the overhead of Transformers."""
    import torch
    from pretrained_files import torch_model
    from torch.nn import functional
    from torch_steps import tensor

    config, weights = torch_model(inputs)
    heads, width = config["n_head"], config["n_embd"]
    caches = torch.empty(config["n_layer"], 2, 1, heads, prompt + tokens, width // heads).unbind()

    def dense(x, name):
        return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])

    def norm(x, name):
        scale, offset = weights[f"{name}.weight"], weights[f"{name}.bias"]
        return functional.layer_norm(x, scale.shape, scale, offset, config["layer_norm_epsilon"])

    def predict(unread, known):
        total = known + len(unread)
        x = functional.embedding(unread, weights["wte.weight"]).add_(weights["wpe.weight"][known:total])
        for layer, cache in enumerate(caches):
            name = f"h.{layer}"
            parts = dense(norm(x, f"{name}.ln_1"), f"{name}.attn.c_attn").view(1, len(x), 3, heads, -1).permute(2, 0, 3, 1, 4)
            cache[..., known:total, :] = parts[1:]
            attended = functional.scaled_dot_product_attention(parts[0], *cache[..., :total, :], is_causal=known == 0)
            x += dense(attended.transpose(1, 2).reshape(-1, width), f"{name}.attn.c_proj")
            inner = functional.gelu(dense(norm(x, f"{name}.ln_2"), f"{name}.mlp.c_fc"), approximate="tanh")
            x += dense(inner, f"{name}.mlp.c_proj")
        return functional.linear(norm(x[-1:], "ln_f"), weights["wte.weight"]).argmax(1), total

    @torch.inference_mode()
    def step(number):
        unread, known, written = tensor(inputs["prompt"]), 0, []
        while len(written) < tokens and config["eos_token_id"] not in written:
            unread, known = predict(unread, known)
            written.append(unread.item())
        return written

    return step
