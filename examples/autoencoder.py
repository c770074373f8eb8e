"""An autoencoder of scikit-learn's handwritten digits. It never imports runner.

    runner run examples/autoencoder.py --latent 4

The report gets its parameters from argparse, its curves from the printed lines, and its timeline from the
numbered PNG files.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import mse_loss

SHOWN_DIGITS = 10
ZOOM = 6


def parse_arguments():
    parser = argparse.ArgumentParser(description="Train an autoencoder of handwritten digits.")
    parser.add_argument("--epochs", type=int, default=30)
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--lr", type=float, default=0.003)
    parser.add_argument("--hidden", type=int, default=128)
    parser.add_argument("--latent", type=int, default=8, help="how many numbers an image is reduced to")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="out/autoencoder")
    return parser.parse_args()


def save_rows(rows, path):
    """Save rows of flat 8 by 8 images as one picture."""
    tiles = nn.functional.pad(torch.stack(rows).unflatten(2, (8, 8)), (1, 1, 1, 1))
    pixels = tiles.permute(0, 2, 1, 3).flatten(2).flatten(0, 1).mul(255).byte().numpy()
    image = Image.fromarray(pixels)
    image.resize((image.width * ZOOM, image.height * ZOOM), Image.Resampling.NEAREST).save(path)


def main():
    # Set up
    args = parse_arguments()
    torch.manual_seed(args.seed)
    args.out.mkdir(parents=True, exist_ok=True)

    # Load the digits
    digits = load_digits()
    images = torch.tensor(digits.data / 16, dtype=torch.float32)
    train, valid = images[:1500], images[1500:]
    print(f"{len(train)} images to train on, and {len(valid)} held out")

    # Build the model
    encoder = nn.Sequential(nn.Linear(64, args.hidden), nn.GELU(), nn.Linear(args.hidden, args.latent))
    decoder = nn.Sequential(nn.Linear(args.latent, args.hidden), nn.GELU(), nn.Linear(args.hidden, 64))
    model = nn.Sequential(encoder, decoder, nn.Sigmoid())
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)

    # Train
    for epoch in range(1, args.epochs + 1):
        total = 0.0
        for batch in train[torch.randperm(len(train))].split(args.batch_size):
            loss = mse_loss(model(batch), batch)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item() * len(batch)
        with torch.no_grad():
            rebuilt = model(valid)
        train_loss, valid_loss = total / len(train), mse_loss(rebuilt, valid)
        print(f"Epoch {epoch}/{args.epochs}  train_loss: {train_loss:.5f}  valid_loss: {valid_loss:.5f}")
        save_rows([valid[:SHOWN_DIGITS], rebuilt[:SHOWN_DIGITS]], args.out / f"rebuilt_{epoch:03}.png")

    # Map the latent space
    with torch.no_grad():
        codes = encoder(images)
    codes -= codes.mean(0)
    plane = codes @ torch.linalg.svd(codes, full_matrices=False).Vh.T
    points = plt.scatter(plane[:, 0], plane[:, 1 % args.latent], c=digits.target, cmap="tab10", s=8)
    plt.legend(*points.legend_elements(), title="Digit", ncols=2)
    plt.title("The two main directions of the latent space")
    plt.savefig(args.out / "latent.png")
    torch.save(model.state_dict(), args.out / "model.pt")


if __name__ == "__main__":
    main()
