"""Gives each model in a folder to onnx.checker, and compares ONNX Runtime's answers with ours: pip install onnx onnxruntime"""
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(4)
models, failures = sorted(Path(sys.argv[1]).glob("*.onnx")), 0
for path in models:
    try:
        onnx.checker.check_model(path, full_check=True)
        expected = np.load(path.with_suffix(".out.npz"))
        results = onnxruntime.InferenceSession(path).run(list(expected), dict(np.load(path.with_suffix(".in.npz"))))
        for ours, theirs in zip(expected.values(), results):
            np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5 * np.abs(theirs).max(initial=1), strict=True)
    except Exception as error:
        print(f"{path.stem}: {' '.join(str(error).split())[:300]}")
        failures += 1
print(f"{len(models)} exported models, {failures} failed")
sys.exit(failures > 0 or not models)
