"""Exports the torchvision model that a path is named after, with random weights."""
import sys
from pathlib import Path

import torch
import torchvision

path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
torch.manual_seed(0)
model = torchvision.models.get_model(path.stem)
# A fresh model's statistics and last layer would shrink its output to nothing.
for layer in model.modules():
    if isinstance(layer, torch.nn.BatchNorm2d):
        layer.momentum = 1.0
    if isinstance(layer, torch.nn.Linear):
        layer.reset_parameters()
with torch.no_grad():
    model(torch.rand(4, 3, 224, 224) * 2 - 1)
options = {"input_names": ["images"], "dynamic_axes": {"images": [0]}, "opset_version": 17, "dynamo": False}
torch.onnx.export(model.eval(), (torch.rand(2, 3, 224, 224),), path.with_suffix(".part"), **options)
path.with_suffix(".part").rename(path)
