"""Writes the onnx package's node tests that use plain tensors into a folder: pip install onnx"""
import json
import sys
import warnings
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases

folder = Path(sys.argv[1])
warnings.simplefilter("ignore")


def array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def held(values):
    """Narrow types, in the types that hold them in a Model."""
    holders = {"bfloat16": "float32", "int4": "int8", "int2": "int8", "uint4": "uint8", "uint2": "uint8"}
    return values.astype(holders.get(values.dtype.name, values.dtype))


def save(path, ports, values):
    """Any other type that NumPy lacks is left out, as the model must then be refused."""
    arrays = {port.name: held(array(value)) for port, value in zip(ports, values)}
    np.savez(path, **{name: it for name, it in arrays.items() if it.dtype.kind in "biuf" and it.dtype.isbuiltin == 1})


def defined_casts(inputs, outputs):
    """ONNX does not define the cast of a float to an integer type that cannot hold it, so those floats become 0."""
    floats, result = array(inputs[0]), array(outputs[0])
    if floats.dtype.kind != "f" or result.dtype.name not in ("int4", "uint4", "int2", "uint2"):
        return inputs, outputs
    limits = ml_dtypes.iinfo(result.dtype)
    fits = (floats >= limits.min) & (floats <= limits.max)
    return [np.where(fits, floats, 0), *inputs[1:]], [np.where(fits, held(result), 0)]


index = {}
for case in collect_testcases(None):
    graph = case.model.graph
    types = [port.type for port in [*graph.input, *graph.output]]
    if all(it.HasField("tensor_type") and it.tensor_type.elem_type != onnx.TensorProto.STRING for it in types):
        inputs, outputs = case.data_sets[0]
        if case.name.startswith("test_cast"):
            inputs, outputs = defined_casts(inputs, outputs)
        onnx.save(case.model, folder / f"{case.name}.onnx")
        save(folder / f"{case.name}.in.npz", graph.input, inputs)
        save(folder / f"{case.name}.out.npz", graph.output, outputs)
        # bfloat16 has 8 significant bits, and we compute it in float32.
        has_bfloat16 = any(port.type.tensor_type.elem_type == onnx.TensorProto.BFLOAT16 for port in graph.output)
        index[case.name] = {"rtol": max(case.rtol, 2**-6) if has_bfloat16 else case.rtol, "atol": case.atol}
(folder / "index.json").write_text(json.dumps(index))
