"""Answers decoding.rb with what ONNX Runtime makes of the same files."""

import json
import statistics
import sys
from pathlib import Path

import numpy
from tokenizers import Tokenizer

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "bench" / "harness"))
from onnx_decoder import OPTIMISATION_LEVELS, Decoder, open_session

THREADS = 2
PAGE_TOKENS = 384
MANUAL_PAGES = 5
CHAT = "<|im_start|>user\nWhy is the sky blue, and why are sunsets red?<|im_end|>\n<|im_start|>assistant\n"
TRANSLATION = (
    "translate English to German: The ferry to the island leaves twice a day in winter, and only when the harbour "
    "master thinks that the weather will hold. Most of the passengers are people who live there."
)
TRANSCRIPTION = "<|startoftranscript|><|en|><|transcribe|><|notimestamps|>"

request = json.load(sys.stdin)
models = Path(request["models"])


def encode(file, text, special=False):
    tokenizer = Tokenizer.from_file(str((models / file).with_name("tokenizer.json")))
    return tokenizer.encode(text, add_special_tokens=special).ids


def continuation(file, prompt, constants=None):
    decoder = Decoder(models / file, THREADS)
    return {"prompt": prompt, "tokens": list(decoder.greedy(prompt, request["count"], constants))}


def encoder_states(file, feeds):
    """Also saves the feeds, so that our encoder reads the same."""
    path = Path(request["scratch"]) / f"{Path(file).parent.name}.npz"
    numpy.savez(path, **feeds)
    return open_session((models / file).with_name("encoder_model.onnx"), THREADS).run(None, feeds)[0], str(path)


def chat(file):
    return continuation(file, encode(file, CHAT))


def translation(file):
    ids = numpy.array([encode(file, TRANSLATION, special=True)], "int64")
    mask = numpy.ones_like(ids)
    states, path = encoder_states(file, {"input_ids": ids, "attention_mask": mask})
    constants = {"encoder_hidden_states": states, "encoder_attention_mask": mask}
    return continuation(file, [0], constants) | {"encoder_inputs": path}


def transcription(file):
    """The sound is a made-up spectrogram of gliding tones."""
    bands, frames = numpy.ogrid[:80, :3000]
    features = numpy.sin(bands / 3 + 4 * numpy.sin(frames / 17)) * numpy.sin(frames / 9) ** 2 - bands / 160
    states, path = encoder_states(file, {"input_features": features[None].astype("float32")})
    return continuation(file, encode(file, TRANSCRIPTION), {"encoder_hidden_states": states}) | {"encoder_inputs": path}


def perplexity(decoder, ids, chunk):
    """Reads `chunk` tokens in each run."""
    decoder.start()
    losses = []
    context = ids[:-1]
    for start in range(0, len(context), chunk):
        logits = decoder.read(context[start : start + chunk]).astype("float64")
        for row, following in zip(logits, ids[start + 1 :]):
            losses.append(numpy.log(numpy.exp(row - row.max()).sum()) + row.max() - row[following])
    return float(numpy.exp(numpy.mean(losses)))


def pages(file):
    """One page of prose, and then some of the manual. Rounding moves a single page by about as much as is tolerated."""
    manual = encode(file, (HERE.parents[1] / "docs" / "serving.md").read_text())
    texts = [encode(file, (HERE / "decoding.txt").read_text())]
    texts += [manual[page * PAGE_TOKENS :][:PAGE_TOKENS] for page in range(MANUAL_PAGES)]
    at_once = {}
    for level in OPTIMISATION_LEVELS:
        decoder = Decoder(models / file, THREADS, level)
        at_once[level] = statistics.geometric_mean(perplexity(decoder, ids, len(ids)) for ids in texts)
    # The last level is ONNX Runtime's default.
    one_by_one = statistics.geometric_mean(perplexity(decoder, ids, 1) for ids in texts)
    return {"pages": texts, "at_once": at_once, "one_by_one": one_by_one}


TASKS = {task.__name__: task for task in (chat, translation, transcription, pages)}
json.dump([TASKS[case["task"]](case["file"]) for case in request["cases"]], sys.stdout)
