"""A dense network classifies the rows of a CSV file, which may be larger than memory.

    runner run examples/csv_classifier.py train.csv valid.csv --label species

Without files it makes up its own, of any size:

    runner run examples/csv_classifier.py --features 15484 --classes 24501 --hidden 2000 --epochs 1
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, random_split

import runner
from runner.train import CsvDataset, fit


def column(text):
    return int(text) if text.lstrip("-").isdecimal() else text


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("train", nargs="?", type=Path, help="the training file")
parser.add_argument("valid", nargs="?", type=Path, help="the validation file (default: a fifth of the rows)")
parser.add_argument("--label", type=column, default=-1, help="the label column's index or name")
parser.add_argument("--hidden", type=int, default=128, help="hidden units")
parser.add_argument("--lr", type=float, default=0.001, help="Adam's learning rate")
parser.add_argument("--batch-size", type=int, default=128)
parser.add_argument("--epochs", type=int, default=30)
parser.add_argument("--checkpoints", type=Path, help="a folder to save to, and to resume from")
made_up = parser.add_argument_group("the size of made-up data")
made_up.add_argument("--features", type=int, default=40)
made_up.add_argument("--classes", type=int, default=12)
made_up.add_argument("--rows", type=int, default=4000)
made_up.add_argument("--valid-rows", type=int, default=1000)
args = parser.parse_args()


def make_up(path, rows, seed):
    """Each class is a cloud of points around a centre of its own."""
    random = np.random.default_rng(seed)
    with path.open("w") as file:
        print(*(f"x{index}" for index in range(args.features)), "class", sep=",", file=file)
        for label in random.permutation(max(rows, args.classes))[:rows] % args.classes:
            centre = np.random.default_rng([2, label]).normal(scale=0.5, size=args.features)
            np.savetxt(file, [random.normal(centre)], fmt="%.2f", delimiter=",", newline=f",kind {label}\n")
    return path


# %% Find the data
if args.train:
    train_path, valid_path, classes = args.train, args.valid, None
else:
    scratch = tempfile.TemporaryDirectory()
    train_path = make_up(Path(scratch.name, "train.csv"), args.rows, seed=0)
    valid_path = make_up(Path(scratch.name, "valid.csv"), args.valid_rows, seed=1)
    classes = [f"kind {label}" for label in range(args.classes)]

# %% Read it
torch.manual_seed(0)
data = CsvDataset(train_path, args.label, classes=classes)
if data.classes is None:
    parser.error(f"the labels of {train_path} are neither text nor whole numbers from 0")
if valid_path:
    train, valid = data, CsvDataset(valid_path, args.label, classes=data.classes)
else:
    train, valid = random_split(data, [0.8, 0.2])
runner.params(features=data.features, classes=len(data.classes), rows=len(train), valid_rows=len(valid))

# %% Train
model = nn.Sequential(
    nn.Linear(data.features, args.hidden),
    nn.ReLU(),
    nn.Linear(args.hidden, len(data.classes)),
)
result = fit(
    model,
    DataLoader(train, args.batch_size, shuffle=True),
    DataLoader(valid, 512),
    optimizer=torch.optim.Adam(model.parameters(), lr=args.lr),
    loss=nn.CrossEntropyLoss(),
    epochs=args.epochs,
    log_every=8,
    checkpoints=args.checkpoints,
)
print(f"Stopped by {result.reason}, and kept the weights of epoch {result.best_epoch}")
