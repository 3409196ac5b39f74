"""Checks what log.rb wrote, with both of TensorBoard's readers in Python."""
import io
import json
import sys

import numpy as np
from PIL import Image
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

log, history = EventAccumulator(f"{sys.argv[1]}/log").Reload(), json.load(open(f"{sys.argv[1]}/history.json"))
for tag in ("loss", "val_loss"):
    assert [(event.step, event.value) for event in log.Scalars(tag)] == [(scores["epoch"], np.float32(scores[tag])) for scores in history], log.Scalars(tag)
served = plugin_event_accumulator.EventAccumulator(f"{sys.argv[1]}/log").Reload()
assert [event.step for event in served.Tensors("loss")] == [scores["epoch"] for scores in history], served.Tensors("loss")
histogram, (counts, edges) = log.Histograms("squares")[0].histogram_value, np.histogram(np.arange(100) ** 2, 30)
assert (histogram.min, histogram.max, histogram.sum, histogram.bucket) == (0, 9801, 328350, counts.tolist()), histogram
np.testing.assert_allclose(histogram.bucket_limit, edges[1:])
assert np.array(Image.open(io.BytesIO(log.Images("colours")[0].encoded_image_string))).tolist() == [[[255, 0, 0], [0, 9, 255]]]
print("TensorBoard finds", {kind: tags for kind, tags in log.Tags().items() if tags})
