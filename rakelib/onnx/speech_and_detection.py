"""Writes Kokoro and a Faster R-CNN into a folder, as architectures.py does, with inputs and ONNX Runtime's answers.

pip install torch torchvision onnx onnxruntime huggingface_hub
Kokoro is downloaded, and the detector's weights are random.
"""
import json
import re
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import torch
import torchvision
from huggingface_hub import hf_hub_download

folder, pattern = Path(sys.argv[1]), "".join(sys.argv[2:])
KOKORO = "onnx-community/Kokoro-82M-v1.0-ONNX"
PHONEMES = "həlˈoʊ"


def run(model, feeds):
    options = onnxruntime.SessionOptions()
    # Its default products of bytes saturate on AVX2.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return dict(zip([port.name for port in session.get_outputs()], session.run(None, feeds)))


def write(name, model, feeds, answers):
    onnx.save(model, folder / f"{name}.onnx")
    np.savez(folder / f"{name}.in.npz", **feeds)
    np.savez(folder / f"{name}.out.npz", **answers)


def port(name, value):
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), [None] * value.ndim)


def write_in_stages(name, model, feeds, cuts):
    """Each value in `cuts` becomes an output, and the nodes after it are fed ONNX Runtime's value instead.

    So every node is compared, but a rounding error does not pass a cut.
    """
    graph = model.graph
    graph.output.extend(onnx.ValueInfoProto(name=cut) for cut in cuts)
    answers = run(model, feeds)
    del graph.output[:]
    graph.output.extend(port(*answer) for answer in answers.items())

    given = {cut: f"{cut}.given" for cut in cuts}
    for node in graph.node:
        node.input[:] = [given.get(operand, operand) for operand in node.input]
    graph.input.extend(port(given[cut], answers[cut]) for cut in cuts)
    write(name, model, {**feeds, **{given[cut]: answers[cut] for cut in cuts}}, answers)


def kokoro_cuts(graph):
    """Where the last bit of a float changes the waveform, even between two of ONNX Runtime's own optimization levels."""
    for node in graph.node:
        # A sine of thousands of radians, and the phases of bins that hold only rounding errors.
        if node.name.endswith("l_sin_gen/Sin"):
            yield node.input[0]
        elif node.op_type == "STFT":
            yield node.output[0]
        # A value on the edge of two levels may round to the other.
        elif node.op_type.startswith("DynamicQuantize"):
            yield node.input[0]


def nudged(model, seed):
    """A copy in which the last bits of the norms' weights differ, as another order of sums would make its values."""
    copy, random = onnx.ModelProto(), np.random.default_rng(seed)
    copy.CopyFrom(model)
    scales = {node.input[1] for node in copy.graph.node if node.op_type == "LayerNormalization"}
    for tensor in (tensor for tensor in copy.graph.initializer if tensor.name in scales):
        values = onnx.numpy_helper.to_array(tensor)
        factors = random.normal(1, 1e-6, values.shape).astype("float32")
        tensor.CopyFrom(onnx.numpy_helper.from_array(values * factors, tensor.name))
    return copy


def pin_durations(model, feeds):
    """In int8 those bits change how many frames a phoneme lasts, and waveforms of two lengths cannot be compared."""
    rounding = next(node for node in model.graph.node if node.op_type == "Round")
    model.graph.output.append(onnx.ValueInfoProto(name=rounding.input[0]))
    durations = run(model, feeds)[rounding.input[0]]
    model.graph.output.pop()
    model.graph.initializer.append(onnx.numpy_helper.from_array(durations, "durations"))
    rounding.input[0] = "durations"


def write_whole(name, model, feeds):
    """A waveform, and those that show ONNX Runtime's own spread."""
    pin_durations(model, feeds)
    waveforms = {f"nudged.{seed}": run(nudged(model, seed), feeds)["waveform"] for seed in range(4)}
    waveforms["reference"] = run(model, feeds)["waveform"]

    onnx.save(model, folder / f"{name}.onnx")
    np.savez(folder / f"{name}.in.npz", **feeds)
    np.savez(folder / f"{name}.waveforms.npz", **waveforms)


def kokoro(name, file):
    vocabulary = json.loads(Path(hf_hub_download(KOKORO, "tokenizer.json")).read_text("utf-8"))["model"]["vocab"]
    feeds = {
        "input_ids": np.array([[0, *(vocabulary[phoneme] for phoneme in PHONEMES), 0]]),
        # Most random voices give samples in the hundreds. This one's are about as loud as speech.
        "style": np.random.default_rng(8).normal(0, 0.1, (1, 256)).astype("float32"),
        "speed": np.array([1.5], "float32"),
    }
    content = Path(hf_hub_download(KOKORO, f"onnx/{file}")).read_bytes()
    write_whole(f"{name}.whole", onnx.load_from_string(content), feeds)
    model = onnx.load_from_string(content)
    write_in_stages(name, model, feeds, list(dict.fromkeys(kokoro_cuts(model.graph))))


def faster_rcnn(name):
    """The answers are recorded at another size than the trace had."""
    torch.manual_seed(0)
    detector = torchvision.models.detection.fasterrcnn_resnet50_fpn(
        weights_backbone=None, num_classes=5, min_size=128, max_size=192, rpn_post_nms_top_n_test=50
    )
    path = folder / f"{name}.onnx"
    ports = {"input_names": ["image"], "output_names": ["boxes", "labels", "scores"], "dynamic_axes": {"image": [1, 2]}}
    torch.onnx.export(detector.eval(), ([torch.rand(3, 100, 120)],), path, opset_version=17, dynamo=False, **ports)

    model = onnx.load(path)
    feeds = {"image": torch.rand(3, 90, 130).numpy()}
    answers = run(model, feeds)
    assert len(answers["boxes"]) > 10, "the detector finds too little to compare"
    write(name, model, feeds, answers)


MODELS = {
    "faster_rcnn": faster_rcnn,
    "kokoro.float": lambda name: kokoro(name, "model.onnx"),
    "kokoro.int8": lambda name: kokoro(name, "model_quantized.onnx"),
}
for name, build in MODELS.items():
    if re.search(pattern, name):
        build(name)
