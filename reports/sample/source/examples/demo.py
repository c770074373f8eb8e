"""# Painting a photograph with a neural network

A small network learns the colour of every pixel from its position alone. Its picture starts as noise and
sharpens into the photograph of Grace Hopper that ships with matplotlib.
"""

import argparse
import math

import matplotlib.pyplot as plt
import numpy as np
import torch
from matplotlib import cbook
from PIL import Image
from torch import nn

import runner

parser = argparse.ArgumentParser()
parser.add_argument("--steps", type=int, default=600)
parser.add_argument("--lr", type=float, default=0.005)
parser.add_argument("--width", type=int, default=128, help="units in each hidden layer")
parser.add_argument("--size", type=int, default=192, help="pixels on a side")
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

# Load the photograph
torch.manual_seed(args.seed)
with cbook.get_sample_data("grace_hopper.jpg") as file:
    photograph = Image.open(file).crop((0, 0, 512, 512)).resize((args.size, args.size))
colours = torch.from_numpy(np.array(photograph)).reshape(-1, 3) / 255
axis = torch.linspace(0, 1, args.size)
positions = torch.cartesian_prod(axis, axis)
held_out, training = torch.randperm(len(colours)).tensor_split([len(colours) // 20])
print(f"{len(training):,} pixels to train on, {len(held_out):,} held out")
runner.show(photograph, caption="The target")

# Build the network
runner.text(r"""
    A plain network learns only smooth functions of a position $p$. Random Fourier features,
    $\gamma(p) = [\sin(2\pi Bp), \cos(2\pi Bp)]$, let it learn fine detail too.
""")
angles = 2 * math.pi * positions @ (7 * torch.randn(2, 96))
features = torch.cat([angles.sin(), angles.cos()], dim=1)
network = nn.Sequential(
    nn.Linear(features.shape[1], args.width),
    nn.ReLU(),
    nn.Linear(args.width, args.width),
    nn.ReLU(),
    nn.Linear(args.width, 3),
    nn.Sigmoid(),
)
for layer in network[::2]:
    nn.init.kaiming_normal_(layer.weight)
optimizer = torch.optim.Adam(network.parameters(), lr=args.lr)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps)


@torch.no_grad()
def paint():
    return network(features).reshape(args.size, args.size, 3)


# Train
for step in range(args.steps + 1):
    runner.snapshot(paint, step=step, name="canvas", every=20)
    batch = training[torch.randint(len(training), (4096,))]
    loss = nn.functional.mse_loss(network(features[batch]), colours[batch])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    schedule.step()
    runner.log({"train/loss": loss}, step=step)
    if step % 20 == 0:
        with torch.no_grad():
            error = nn.functional.mse_loss(network(features[held_out]), colours[held_out])
        runner.log({"valid/loss": error, "psnr": -10 * error.log10()}, step=step)
        runner.log(lr=schedule.get_last_lr()[0], step=step)
    if step % 100 == 0:
        print(f"step {step:4d}  valid/loss {error:.5f}")

# See where it is still wrong
errors = (paint() - colours.reshape(args.size, args.size, 3)).abs().mean(dim=2)
figure, (left, right) = plt.subplots(1, 2, figsize=(7, 3), layout="constrained")
left.imshow(paint())
figure.colorbar(right.imshow(errors, cmap="magma"), label="mean absolute error")
left.set_axis_off()
right.set_axis_off()
runner.show(figure, caption="The painting, and its errors, which lie along the sharpest edges")
