"""A small classification problem, for tests and for the scripts that they start."""

import random

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from runner.train import fit


def samples(count, seed=0):
    inputs = torch.randn(count, 4, dtype=torch.float64, generator=torch.Generator().manual_seed(seed))
    return TensorDataset(inputs, inputs[:, :3].argmax(1))


def network(*middle, seed=0):
    torch.manual_seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    return nn.Sequential(nn.Linear(4, 8), *middle, nn.Tanh(), nn.Linear(8, 3)).double()


class Noise(nn.Module):
    """Draws from every global generator."""

    def forward(self, inputs):
        return inputs + 0.1 * (random.random() + np.random.normal() + torch.randn_like(inputs))


def weights(model):
    return [number for tensor in model.state_dict().values() for number in tensor.flatten().tolist()]


def train(model, train_loader=None, valid_loader=None, **options):
    """`fit` with defaults."""
    if "optimizer" not in options:
        options["optimizer"] = torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.5)
    return fit(
        model,
        DataLoader(samples(40), 8, shuffle=True) if train_loader is None else train_loader,
        DataLoader(samples(21, seed=1), 8) if valid_loader is None else valid_loader,
        **{"loss": nn.CrossEntropyLoss(), "epochs": 3, **options},
    )


def hooked(model, hook):
    """Call `hook(n)` before the nth training batch, counting from 1."""
    calls = iter(range(1, 10**6))

    def before(module, inputs):
        if module.training:
            hook(next(calls))

    model.register_forward_pre_hook(before)
    return model
