"""# A first run

A small network learns to tell the three arms of a spiral apart. The script is plain PyTorch, with no call to runner.
"""

import argparse

import matplotlib.pyplot as plt
import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--lr", type=float, default=0.01)
parser.add_argument("--seed", type=int, default=0)
args = parser.parse_args()

# Make the data
torch.manual_seed(args.seed)
labels = torch.randint(3, (3000,))
radius = torch.rand(3000)
angle = 6 * radius + labels * 2 * torch.pi / 3 + 0.35 * torch.randn(3000)
points = radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
training, held_out = torch.arange(3000).split([2400, 600])

# Build the model
model = nn.Sequential(nn.Linear(2, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 3))
optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)
criterion = nn.CrossEntropyLoss()
grid = torch.cartesian_prod(torch.linspace(-1, 1, 100), torch.linspace(-1, 1, 100))

# Train
for epoch in range(1, 21):
    losses = []
    for batch in training[torch.randperm(2400)].split(100):
        optimizer.zero_grad()
        loss = criterion(model(points[batch]), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())

    with torch.no_grad():
        scores = model(points[held_out])
        picture = model(grid).softmax(dim=1).reshape(100, 100, 3)
    train_loss, valid_loss = sum(losses) / len(losses), criterion(scores, labels[held_out])
    accuracy = (scores.argmax(dim=1) == labels[held_out]).float().mean()
    print(f"epoch {epoch}  train_loss {train_loss:.4f}  valid_loss {valid_loss:.4f}  accuracy {accuracy:.3f}")
    plt.imsave("classes.png", picture.numpy())
