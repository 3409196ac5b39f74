"""Trains and converts the tree model that a path is named after, and saves rows that it has not seen beside it."""
import sys
from pathlib import Path

import numpy as np
from sklearn import datasets

FEATURES = 30
TRAINED_ROWS = 10_000


def forest(x, y):
    from skl2onnx import to_onnx
    from sklearn.ensemble import RandomForestClassifier

    return to_onnx(RandomForestClassifier(100, random_state=0).fit(x, y), x[:1])


def lightgbm(x, y):
    from lightgbm import LGBMClassifier
    from onnxmltools import convert_lightgbm
    from onnxmltools.convert.common.data_types import FloatTensorType

    model = LGBMClassifier(n_estimators=500, n_jobs=1, random_state=0, verbose=-1).fit(x, y)
    return convert_lightgbm(model, initial_types=[("X", FloatTensorType([None, FEATURES]))])


path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
x, y = datasets.make_classification(2 * TRAINED_ROWS, FEATURES, n_informative=15, random_state=0)
x = x.astype(np.float32)
model = {"forest": forest, "lightgbm": lightgbm}[path.stem](x[:TRAINED_ROWS], y[:TRAINED_ROWS])
np.save(path.with_suffix(".npy"), x[TRAINED_ROWS:])
path.write_bytes(model.SerializeToString())
