"""One of scaling.rb's two ranks on PyTorch, which finds the others on loopback through a file beside its inputs."""

import json
import os
import runpy
import sys
from time import perf_counter

import numpy
import torch
import torch_steps
from peer_inputs import groups

file, sizes, inputs = sys.argv[1:]
rank, size = (int(os.environ[f"OMPI_COMM_WORLD_{name}"]) for name in ("RANK", "SIZE"))
os.environ["GLOO_SOCKET_IFNAME"] = "lo"
torch.set_num_threads(1)
torch.distributed.init_process_group("gloo", init_method=f"file://{inputs}.{os.getppid()}", rank=rank, world_size=size)


class Model(torch.nn.Module):
    def __init__(self, layers, loss):
        super().__init__()
        self.layers, self.loss = layers, loss
        self.weights = torch.nn.ParameterList(weights for layer in layers for weights in layer)

    def forward(self, x, y):
        return self.loss(self.layers, x, y)


def training(inputs, loss, optimizer, arrange=lambda weights: weights):
    model = Model([[torch.nn.Parameter(arrange(torch_steps.tensor(array))) for array in layer] for layer in groups(inputs, "layer")], loss)
    wrapped = torch.nn.parallel.DistributedDataParallel(model, gradient_as_bucket_view=True) if shared else model
    return torch_steps.stepping(inputs, wrapped, optimizer(model.parameters()))


def timed(step, number):
    torch.distributed.barrier()
    start = perf_counter()
    step and step(number * 2 + rank)
    torch.distributed.barrier()
    return perf_counter() - start


torch_steps.training, steps = training, []
for shared in (False, True):
    steps.append(runpy.run_path(file)["on_torch"](dict(numpy.load(inputs)), **json.loads(sizes)))
times = [[timed(step, number) for step in [steps[0] if rank == 0 else None, *steps]] for number in range(14)]
if rank == 0:
    print(json.dumps({"times": times[2:]}))
torch.distributed.destroy_process_group()
