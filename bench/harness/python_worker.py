"""Runs one row on one peer, for worker.rb.

A row's Python file defines a function for each of its peers, such as on_jax or on_onnxruntime. Each takes the row's
inputs as NumPy arrays and its sizes as keywords, imports its own library, and returns a function that runs the step of
a given number to its end and returns the result. A decoder's step returns a generator of ids.
"""

import importlib
import inspect
import json
import os
import runpy
import sys
from time import perf_counter

# The libraries whose package has another name.
PACKAGES = {"llama_cpp": "llama-cpp-python"}


class Worker:
    def versions(self, libraries):
        from importlib import metadata, util

        installed = filter(util.find_spec, libraries)
        return {library: metadata.version(PACKAGES.get(library, library)) for library in installed}

    def load_library(self, implementation):
        importlib.import_module("numpy")
        return importlib.import_module(implementation).__name__

    def prepare(self, file, name, sizes, inputs, implementation):
        import numpy

        build = runpy.run_path(file)[f"on_{implementation}"]
        arrays = dict(numpy.load(inputs))
        start = perf_counter()
        self.step = build(arrays, **sizes)
        self.built_in = perf_counter() - start
        self.timed = 0
        return True

    def build_time(self):
        return self.built_in

    def save(self, step, path):
        import numpy

        start = perf_counter()
        result = self.step(step)
        if inspect.isgenerator(result):
            result = list(result)
        elapsed = perf_counter() - start
        numpy.save(path, numpy.asarray(result))
        return elapsed

    def stream(self, step):
        start = perf_counter()
        return [(token, perf_counter() - start) for token in self.step(step)]

    def time(self, steps):
        numbers = range(self.timed, self.timed + steps)
        self.timed += steps
        step, start = self.step, perf_counter()
        for number in numbers:
            step(number)
        return perf_counter() - start


answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
worker = Worker()
for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps([getattr(worker, request.pop("command"))(**request)]), file=answers, flush=True)
