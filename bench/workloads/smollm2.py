"""Each step is a generator of ids, so that the worker can time them one by one."""

import json
import os

from pretrained_files import path

THREADS = int(os.environ["OMP_NUM_THREADS"])


def request(inputs, number, tokens):
    """The prompt of a step, and how many ids it generates."""
    if number == 0:
        return inputs["first_prompt"].tolist(), int(inputs["first_count"])
    return inputs["prompt"].tolist(), tokens + 1


def longest_text(inputs, tokens):
    return max(len(prompt) + count for prompt, count in (request(inputs, number, tokens) for number in (0, 1)))


def on_onnxruntime(inputs, tokens, **sizes):
    from onnx_decoder import Decoder

    decoder = Decoder(path(inputs["model"]), THREADS)
    return lambda number: decoder.greedy(*request(inputs, number, tokens))


def on_onnxruntime_genai(inputs, tokens, **sizes):
    """The library that the builder's files are made for. Its cache has a fixed size and is written in place."""
    import onnxruntime_genai as genai

    config = genai.Config(os.path.dirname(path(inputs["model"])))
    config.overlay(json.dumps({"model": {"decoder": {"session_options": {"intra_op_num_threads": THREADS}}}}))
    model = genai.Model(config)

    def step(number):
        prompt, count = request(inputs, number, tokens)
        parameters = genai.GeneratorParams(model)
        parameters.set_search_options(do_sample=False, max_length=len(prompt) + count)
        generator = genai.Generator(model, parameters)
        generator.append_tokens(prompt)
        for _ in range(count):
            generator.generate_next_token()
            yield int(generator.get_next_tokens()[0])

    return step


def on_llama_cpp(inputs, tokens, **sizes):
    """Takes the largest logit itself, which spares it the Python wrapper's samplers."""
    import llama_cpp
    import numpy

    threads = {"n_threads": THREADS, "n_threads_batch": THREADS}
    length = longest_text(inputs, tokens)
    model = llama_cpp.Llama(path(inputs["gguf"]), n_ctx=length, flash_attn=True, verbose=False, **threads)

    def step(number):
        unread, count = request(inputs, number, tokens)
        model.reset()
        for _ in range(count):
            model.eval(unread)
            logits = numpy.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), (model.n_vocab(),))
            unread = [int(logits.argmax())]
            yield unread[0]

    return step
