"""A small convolutional network learns scikit-learn's handwritten digits, and stops early.

Try `runner run examples/digits.py --lr 0.01 --width 32`.
"""

import argparse

import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import runner
from runner.train import Evaluation, fit

# %% Options
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--lr", type=float, default=0.003, help="Adam's learning rate")
parser.add_argument("--width", type=int, default=16, help="channels of the first convolution")
parser.add_argument("--epochs", type=int, default=60, help="the most epochs to train for")
parser.add_argument("--seed", type=int, default=0, help="for the weights and the order of batches")
args = parser.parse_args()
runner.params(args)

# %% Load the digits
# Validation decides when to stop, so only the test set gives an unbiased accuracy.
digits = load_digits()
images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
labels = torch.tensor(digits.target)
rest, test = train_test_split(range(len(labels)), test_size=0.2, stratify=digits.target, random_state=0)
train, valid = train_test_split(rest, test_size=0.2, stratify=digits.target[rest], random_state=0)


def enlarged(batch):
    return nn.functional.interpolate(batch, scale_factor=4)


runner.show(enlarged(images[train[:32]]), caption="Some of the training images")

# %% Train
torch.manual_seed(args.seed)
model = nn.Sequential(
    nn.Conv2d(1, args.width, 3, padding=1),
    nn.BatchNorm2d(args.width),
    nn.ReLU(),
    nn.Conv2d(args.width, 2 * args.width, 3, padding=1),
    nn.BatchNorm2d(2 * args.width),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Dropout(0.3),
    nn.Linear(2 * args.width * 4 * 4, 10),
)
result = fit(
    model,
    DataLoader(TensorDataset(images[train], labels[train]), batch_size=64, shuffle=True),
    DataLoader(TensorDataset(images[valid], labels[valid]), batch_size=512),
    optimizer=torch.optim.Adam(model.parameters(), lr=args.lr),
    loss=nn.CrossEntropyLoss(label_smoothing=0.1),
    epochs=args.epochs,
    patience=4,
    min_delta=0.002,
    log_every=6,
)
print(f"Stopped by {result.reason}, and kept the weights of epoch {result.best_epoch}")

# %% Test on held-out digits
with torch.no_grad():
    predictions = model.eval()(images[test]).argmax(1)
evaluation = Evaluation(10)
evaluation.update(predictions, labels[test])
evaluation.show()
runner.log(held_out_accuracy=evaluation.accuracy)
print(f"{evaluation.accuracy:.1%} of {evaluation.samples} held-out digits are right")

missed = images[test][predictions != labels[test]]
if len(missed):
    runner.show(enlarged(missed[:32]), caption="Digits that it got wrong")
