import os


def on_onnxruntime(inputs, rows):
    import onnxruntime
    from pretrained_files import path

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["OMP_NUM_THREADS"])
    # LightGBM's converter declares one label for any batch, of which every run would warn.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path(inputs["model"]), options, providers=["CPUExecutionProvider"])
    batches = [inputs["rows"][first:first + rows] for first in range(0, len(inputs["rows"]), rows)]

    def step(number):
        _labels, chances = session.run(None, {"X": batches[number % len(batches)]})
        return [by_label[1] for by_label in chances[-100:]]

    return step
