"""PyTorch's side of fine_tuning.rb. It reads a request in JSON from each line, and answers on one."""

import json
import sys
import time

import numpy as np
import onnxruntime
import torch
from transformers import AutoModel


class Peer:
    def start(self, folder, kernel, bias, rate, threads):
        torch.set_num_threads(threads)
        # The ONNX file has no dropout, so the encoder stays in evaluation mode.
        self.encoder = AutoModel.from_pretrained(folder, add_pooling_layer=False).eval()
        self.head = torch.nn.Linear(len(kernel), len(bias))
        self.head.load_state_dict({"weight": torch.tensor(kernel).T, "bias": torch.tensor(bias)})
        self.optimizer = torch.optim.AdamW([*self.encoder.parameters(), *self.head.parameters()], lr=rate, fused=True)

    def train(self, batches):
        tensors = [(torch.tensor(x["input_ids"]), torch.tensor(x["attention_mask"]), torch.tensor(y)) for x, y in batches]
        began = time.perf_counter()
        losses = [self.step(*batch) for batch in tensors]
        return {"losses": losses, "seconds": time.perf_counter() - began}

    def step(self, ids, mask, labels):
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        means = (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        loss = torch.nn.functional.cross_entropy(self.head(means), labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def run_export(self, path, inputs):
        session = onnxruntime.InferenceSession(path)
        types = {port.name: port.type.removeprefix("tensor(").removesuffix(")") for port in session.get_inputs()}
        return [session.run(None, {name: np.array(rows, types[name]) for name, rows in x.items()})[0].tolist() for x in inputs]


peer = Peer()
for line in sys.stdin:
    method, arguments = json.loads(line)
    print(json.dumps(getattr(peer, method)(**arguments)), flush=True)
