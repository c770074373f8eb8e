"""# A classifier, with a fault of your choice

It sorts noisy signals into ten classes. `--fault NAME` plants one of the usual mistakes, and the report's first
screen says what is wrong and what to try.
"""

import argparse
import time

import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, Dataset

faults = [
    "non-finite",
    "diverged",
    "not-learning",
    "overfitting",
    "not-updated",
    "gradients-not-cleared",
    "dead-units",
    "vanishing-gradients",
    "double-softmax",
    "wrong-mode",
    "waiting-for-data",
    "memory-growing",
]

parser = argparse.ArgumentParser()
parser.add_argument("--fault", choices=faults)
fault = parser.parse_args().fault
torch.manual_seed(0)
torch.set_num_threads(1)  # A model so small is slower on more.

# %% Data
patterns = torch.randn(10, 32)


class Signals(Dataset):
    def __init__(self, count):
        self.labels = torch.randint(10, (count,))
        self.signals = (patterns[self.labels] + 2 * torch.randn(count, 32)) / 2

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        if fault == "waiting-for-data" and index % 32 == 0:
            time.sleep(0.007)  # As reading from a slow disk would.
        return self.signals[index], self.labels[index]


training, held_out = Signals(512 if fault == "overfitting" else 4096), Signals(512)
if fault == "non-finite":
    training.signals[1000, 5] = float("nan")
loader = DataLoader(training, batch_size=64, shuffle=True)


# %% Model
class Classifier(nn.Module):
    def __init__(self, depth, activation):
        super().__init__()
        self.encoder = nn.Linear(32, 64)
        self.body = nn.Sequential(*(each for _ in range(depth) for each in (nn.Linear(64, 64), activation())))
        self.dropout = nn.Dropout(0.1)
        self.head = nn.Linear(64, 10)

    def forward(self, signals):
        scores = self.head(self.dropout(self.body(self.encoder(signals).relu())))
        return scores.softmax(dim=1) if fault == "double-softmax" else scores


model = Classifier(10, nn.Sigmoid) if fault == "vanishing-gradients" else Classifier(1, nn.ReLU)
if fault == "dead-units":
    nn.init.constant_(model.encoder.bias, -5)
rate = {"diverged": 3.0, "not-learning": 3e-7}.get(fault, 0.003)
optimizer = torch.optim.Adam(model.parameters(), lr=rate)
if fault == "not-updated":
    model.head = nn.Linear(64, 10)


def evaluate():
    if fault != "wrong-mode":
        model.eval()
    loss = hits = 0
    with torch.no_grad():
        for signals, labels in DataLoader(held_out, batch_size=256):
            scores = model(signals)
            loss += functional.cross_entropy(scores, labels, reduction="sum").item()
            hits += (scores.argmax(dim=1) == labels).sum().item()
    model.train()
    return loss / len(held_out), hits / len(held_out)


# %% Train
history = []
for epoch in range(1, 41 if fault == "overfitting" else 7):
    total = 0
    for signals, labels in loader:
        if fault != "gradients-not-cleared":
            optimizer.zero_grad()
        loss = functional.cross_entropy(model(signals), labels)
        loss.backward()
        optimizer.step()
        total += loss.item()
        if fault == "memory-growing":
            history.append(signals.repeat(200, 1))
            time.sleep(0.01)  # As a larger model would. Memory is read a few times a second.
    valid_loss, valid_accuracy = evaluate()
    print(f"epoch {epoch}  train_loss {total / len(loader):.4f}  {valid_loss=:.4f}  {valid_accuracy=:.3f}")
