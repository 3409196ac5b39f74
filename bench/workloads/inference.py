import os
from collections import defaultdict


def on_onnxruntime(inputs, **sizes):
    import onnxruntime
    from pretrained_files import path

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    session = onnxruntime.InferenceSession(path(inputs.pop("model")), options, providers=["CPUExecutionProvider"])
    feeds = defaultdict(dict)
    for key, array in inputs.items():
        step, name = key.split("/", 1)
        feeds[int(step)][name] = array

    def step(number):
        for position in sorted(feeds):
            result = session.run(None, feeds[position])[0]
        return result

    return step
