"""Writes the onnx package's node tests that use plain tensors into a folder: pip install onnx"""
import json
import sys
import warnings
from pathlib import Path

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

folder = Path(sys.argv[1])
warnings.simplefilter("ignore")


def array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def save(path, ports, values):
    """A type that NumPy lacks is left out, as the model must then be refused."""
    arrays = {port.name: array(value) for port, value in zip(ports, values)}
    np.savez(path, **{name: it for name, it in arrays.items() if it.dtype.kind in "biuf" and it.dtype.isbuiltin == 1})


index = {}
for case in collect_testcases(None):
    graph = case.model.graph
    types = [port.type for port in [*graph.input, *graph.output]]
    if all(it.HasField("tensor_type") and it.tensor_type.elem_type != onnx.TensorProto.STRING for it in types):
        inputs, outputs = case.data_sets[0]
        onnx.save(case.model, folder / f"{case.name}.onnx")
        save(folder / f"{case.name}.in.npz", graph.input, inputs)
        save(folder / f"{case.name}.out.npz", graph.output, outputs)
        index[case.name] = {"rtol": case.rtol, "atol": case.atol}
(folder / "index.json").write_text(json.dumps(index))
