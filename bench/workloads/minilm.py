import os


def on_torch(inputs, sentences, tokens):
    """Plain functions, which spare PyTorch the overhead of Transformers' modules."""
    import torch
    from pretrained_files import torch_model
    from torch.nn import functional
    from torch_steps import tensor

    config, weights = torch_model(inputs)
    ids, present = tensor(inputs["ids"]), tensor(inputs["present"])

    def dense(x, name):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    def norm(x, name):
        scale, offset = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return functional.layer_norm(x, scale.shape, scale, offset, config["layer_norm_eps"])

    def by_head(x):
        return x.view(sentences, tokens, config["num_attention_heads"], -1).transpose(1, 2)

    @torch.inference_mode()
    def step(number):
        words, places, kinds = (weights[f"embeddings.{it}_embeddings.weight"] for it in ("word", "position", "token_type"))
        x = norm(functional.embedding(ids, words).add_(places[:tokens] + kinds[0]), "embeddings")
        mask = (present[:, None, None] - 1) * 1e30
        for layer in range(config["num_hidden_layers"]):
            name = f"encoder.layer.{layer}"
            parts = (by_head(dense(x, f"{name}.attention.self.{it}")) for it in ("query", "key", "value"))
            attended = functional.scaled_dot_product_attention(*parts, mask).transpose(1, 2).flatten(2)
            x = norm(dense(attended, f"{name}.attention.output.dense").add_(x), f"{name}.attention.output")
            inner = torch.ops.aten.gelu_(dense(x, f"{name}.intermediate.dense"))
            x = norm(dense(inner, f"{name}.output.dense").add_(x), f"{name}.output")
        return functional.normalize((present[:, None] @ x)[:, 0])

    return step


def on_onnxruntime(inputs, **sizes):
    import numpy
    import onnxruntime
    from pretrained_files import path

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(path(inputs["onnx"]), options, providers=["CPUExecutionProvider"])
    ids, present = inputs["ids"].astype("int64"), inputs["present"]
    feeds = {"input_ids": ids, "attention_mask": present.astype("int64"), "token_type_ids": numpy.zeros_like(ids)}

    def step(number):
        sums = (present[:, None] @ session.run(None, feeds)[0])[:, 0]
        return sums / numpy.linalg.norm(sums, axis=1, keepdims=True)

    return step
