"""Exports well-known architectures into a folder, each with inputs and ONNX Runtime's answers.

pip install torch torchvision timm transformers onnx onnxscript onnxruntime
The weights are random, but for MiniLM's, which is downloaded.
"""
import re
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import timm
import torch
import torchvision
import transformers
from huggingface_hub import hf_hub_download

folder, pattern = Path(sys.argv[1]), "".join(sys.argv[2:])


class First(torch.nn.Module):
    """The first output of a model that takes keywords, or gives several."""

    def __init__(self, model, *keywords):
        super().__init__()
        self.model, self.keywords = model, keywords

    def forward(self, *inputs):
        result = self.model(**dict(zip(self.keywords, inputs))) if self.keywords else self.model(*inputs)
        return next(iter(result.values())) if isinstance(result, dict) else result[0]


def vision(model, side=224):
    """Fresh statistics would shrink a deep random network's output to nothing."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
        if isinstance(layer, torch.nn.Linear) and not layer.weight.any():
            layer.reset_parameters()
    with torch.no_grad():
        model.train()(torch.randn(4, 3, side, side))
    return model, lambda batch, _: [torch.randn(batch, 3, side, side)]


def text(model, *extra):
    def inputs(batch, length):
        mask = torch.ones(batch, length, dtype=torch.int64)
        mask[-1, -2:] = 0
        return [torch.randint(1000, (batch, length)), mask, *[torch.randint(1000, (batch, length)) for _ in extra]]

    model.config.use_cache = False
    return First(model, "input_ids", "attention_mask", *extra), inputs


def recurrent(layer):
    return First(layer(12, 16, num_layers=2, bidirectional=True, batch_first=True)), lambda batch, length: [torch.randn(batch, length, 12)]


def small(name, **sizes):
    return transformers.AutoModel.from_config(transformers.AutoConfig.for_model(name, vocab_size=1000, **sizes))


def whisper():
    return First(transformers.WhisperModel(transformers.WhisperConfig()).encoder), lambda batch, _: [torch.randn(batch, 80, 3000)]


models = torchvision.models
LAYERS = dict(hidden_size=64, intermediate_size=128, num_hidden_layers=2, num_attention_heads=4)
ARCHITECTURES = {
    "resnet50": lambda: vision(models.resnet50()),
    "mobilenet_v3": lambda: vision(models.mobilenet_v3_large()),
    "efficientnet_b0": lambda: vision(models.efficientnet_b0()),
    "vit": lambda: vision(timm.create_model("vit_base_patch16_224")),
    "distilbert": lambda: text(transformers.DistilBertModel(transformers.DistilBertConfig())),
    "whisper_encoder": whisper,
    "convnext": lambda: vision(timm.create_model("convnext_atto")),
    "swin": lambda: vision(models.SwinTransformer([4, 4], 32, [2, 2], [2, 4], [7, 7])),
    "densenet": lambda: vision(models.DenseNet(block_config=(2, 3))),
    "shufflenet": lambda: vision(models.shufflenet_v2_x0_5()),
    "squeezenet": lambda: vision(models.squeezenet1_1()),
    "regnet": lambda: vision(models.regnet_y_400mf()),
    "lraspp": lambda: vision(First(models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None))),
    "gpt2": lambda: text(small("gpt2", n_embd=64, n_layer=2, n_head=4)),
    "llama": lambda: text(small("llama", num_key_value_heads=2, **LAYERS)),
    "deberta": lambda: text(small("deberta-v2", relative_attention=True, pos_att_type=["c2p", "p2c"], **LAYERS)),
    "t5": lambda: text(small("t5", d_model=64, d_ff=128, num_layers=2, num_heads=4), "decoder_input_ids"),
    "lstm": lambda: recurrent(torch.nn.LSTM),
    "gru": lambda: recurrent(torch.nn.GRU),
}


def record(name, inputs):
    session = onnxruntime.InferenceSession(folder / f"{name}.onnx")
    feeds = {port.name: value.numpy() for port, value in zip(session.get_inputs(), inputs)}
    results = session.run(None, feeds)
    np.savez(folder / f"{name}.in.npz", **feeds)
    np.savez(folder / f"{name}.out.npz", **{port.name: result for port, result in zip(session.get_outputs(), results)})


def export(name, model, inputs, dynamo):
    """The answers are recorded at other sizes than the trace had."""
    example = inputs(2, 9)
    free = [[0, 1] if value.dtype == torch.int64 or (value.dim() == 3 and not dynamo and value.shape[1] == 9) else [0] for value in example]
    names = [f"input{position}" for position in range(len(example))]
    if dynamo:
        shapes = tuple({axis: torch.export.Dim.AUTO for axis in axes} for axes in free)
        options = {"dynamic_shapes": (shapes,) if isinstance(model, First) else shapes}
    else:
        options = {"dynamic_axes": dict(zip(names, free)), "opset_version": 17}
    torch.onnx.export(model.eval(), tuple(example), folder / f"{name}.onnx", input_names=names, dynamo=dynamo, verbose=False, **options)
    record(name, inputs(3, 14 if 1 in free[0] else 9))


for architecture, build in ARCHITECTURES.items():
    for exporter in ("torchscript", "dynamo"):
        if re.search(pattern, name := f"{architecture}.{exporter}"):
            torch.manual_seed(0)
            try:
                export(name, *build(), dynamo=exporter == "dynamo")
            except Exception as error:
                print(f"{name} could not be exported and run in Python: {str(error)[:200]}")

for name, file in {"minilm": "model.onnx", "minilm.quantized": "model_quantized.onnx"}.items():
    if re.search(pattern, name):
        (folder / f"{name}.onnx").symlink_to(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))
        ids = torch.randint(1000, 20000, (3, 14), generator=torch.manual_seed(0))
        record(name, [ids, torch.ones_like(ids), torch.zeros_like(ids)])
