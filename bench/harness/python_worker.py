"""Runs one row on one peer, for worker.rb.

A row's Python file defines on_jax, on_torch, on_torch_compile, on_numpy or on_onnxruntime, or several. Each takes the
row's inputs as NumPy arrays and its sizes as keywords, imports its own library, and returns a function that runs the
step of a given number to its end and returns the result.
"""

import json
import os
import runpy
import sys
from time import perf_counter


class Worker:
    def versions(self, libraries):
        from importlib import metadata, util

        return {library: metadata.version(library) for library in libraries if util.find_spec(library)}

    def prepare(self, file, name, sizes, inputs, implementation):
        import numpy

        self.step = runpy.run_path(file)[f"on_{implementation}"](dict(numpy.load(inputs)), **sizes)
        self.timed = 0
        return True

    def save(self, step, path):
        import numpy

        start = perf_counter()
        result = self.step(step)
        elapsed = perf_counter() - start
        numpy.save(path, numpy.asarray(result))
        return elapsed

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
