"""Runs a decoder from Optimum or from onnxruntime-genai's builder in ONNX Runtime, feeding its cache back."""

import json
from pathlib import Path

import numpy
import onnxruntime

PAST = "past_key_values."
OPTIMISATION_LEVELS = {
    "none": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
}


def open_session(path, threads, level="all"):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = OPTIMISATION_LEVELS[level]
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])


class Decoder:
    def __init__(self, path, threads, level="all"):
        self.folder = Path(path).parent
        self.session = open_session(path, threads, level)
        self.inputs = {port.name: port for port in self.session.get_inputs()}
        self.pasts = [name for name in self.inputs if name.startswith(PAST)]
        self.outputs = ["logits"] + [name.replace(PAST, "present.") for name in self.pasts]

    def start(self, constants=None):
        """Begins a text. `constants` are the inputs that stay the same, such as an encoder's states."""
        self.feeds = {name: self.empty_cache(self.inputs[name]) for name in self.pasts} | (constants or {})
        self.length = 0

    def read(self, ids):
        """The logits after each of `ids`, which continue the text."""
        total = self.length + len(ids)
        offered = {
            "input_ids": numpy.array([ids], "int64"),
            "attention_mask": numpy.ones((1, total), "int64"),
            "position_ids": numpy.arange(self.length, total, dtype="int64")[None],
            "use_cache_branch": numpy.array([self.length > 0]),
        }
        self.feeds.update({name: value for name, value in offered.items() if name in self.inputs})
        logits, *presents = self.session.run(self.outputs, self.feeds)
        for name, present in zip(self.pasts, presents):
            # A merged decoder gives the encoder's keys and values only in its first run.
            if self.length == 0 or ".encoder." not in name:
                self.feeds[name] = present
        self.length = total
        return logits[0]

    def greedy(self, prompt, count, constants=None):
        self.start(constants)
        unread = prompt
        for _ in range(count):
            unread = [int(self.read(unread)[-1].argmax())]
            yield unread[0]

    def empty_cache(self, port):
        _, heads, _, width = port.shape
        if not isinstance(width, int):
            width = json.loads((self.folder / "genai_config.json").read_text())["model"]["decoder"]["head_size"]
        return numpy.zeros((1, heads, 0, width), "float16" if port.type == "tensor(float16)" else "float32")
