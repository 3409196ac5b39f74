"""Answers check.rb with what PyTorch and Transformers make of the same files and texts."""

import json
import sys

import torch
from transformers import AutoModel, AutoModelForCausalLM, PreTrainedTokenizerFast


def tokenizer_of(folder, **options):
    return PreTrainedTokenizerFast(tokenizer_file=f"{folder}/tokenizer.json", **options)


def embeddings(folder, batches):
    model, tokenizer = AutoModel.from_pretrained(folder), tokenizer_of(folder, pad_token="[PAD]")
    for texts in batches:
        tokens = tokenizer(texts, padding=True, return_tensors="pt")
        present = tokens["attention_mask"][..., None]
        means = (model(**tokens).last_hidden_state * present).sum(1) / present.sum(1)
        yield torch.nn.functional.normalize(means).tolist()


def continuations(folder, prompts, count):
    model, tokenizer = AutoModelForCausalLM.from_pretrained(folder), tokenizer_of(folder)
    for prompt in prompts:
        tokens = tokenizer(prompt, return_tensors="pt")
        text = model.generate(**tokens, max_new_tokens=count, do_sample=False, pad_token_id=model.config.eos_token_id)
        yield text[0, tokens["input_ids"].shape[1] :].tolist()


request = json.load(sys.stdin)
with torch.inference_mode():
    answer = [list(embeddings(**request["encoder"])), list(continuations(**request["generator"]))]
json.dump(answer, sys.stdout)
