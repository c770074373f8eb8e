"""Paints one picture in the style of another, or grows a texture, from coarse to fine.

    runner run examples/style_transfer.py
    runner run examples/style_transfer.py --content photo.jpg --style painting.jpg --sizes 128 256 512
    runner run examples/style_transfer.py --texture --style moss.jpg

A style is the correlations between a network's features (Gatys, Ecker and Bethge, 2015 and 2016). Each size
gets a sub-report, and the main report plays them all as one timeline. It needs the `examples` extra, and
downloads 100 MB of weights once. The default pictures come with scikit-learn, and are by danielbuechele
and vultilion (CC BY 2.0).
"""

# %% Imports
import argparse
from importlib.resources import files
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor
from torch.nn import functional
from transformers import ResNetForImageClassification

import runner
from runner.train import Clamp, minimize

SAMPLES = files("sklearn") / "datasets/images"
PETALS = (215, 115, 425, 325)
MEAN = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
DEVIATION = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)
CONTENT_LAYERS = (0, 3)


# %% The loss
def picture(path: str | Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image).convert("RGB")
    except OSError as error:
        raise SystemExit(f"cannot read the picture {path}: {error}") from None


def as_tensor(image: Image.Image, size: int) -> Tensor:
    """A batch of one, from 0 to 1, with as many pixels as a square of this size."""
    scale = size / (image.width * image.height) ** 0.5
    resized = image.resize(
        (round(image.width * scale), round(image.height * scale)), Image.Resampling.LANCZOS
    )
    return torch.from_numpy(np.array(resized)).permute(2, 0, 1)[None].to(device) / 255


def features(image: Tensor) -> list[Tensor]:
    """The pixels, and what the network's stem and first stages make of them."""
    layers = [(image - MEAN.to(device)) / DEVIATION.to(device)]
    layers.append(network.embedder.embedder(layers[-1]))
    hidden = functional.avg_pool2d(layers[-1], 4)
    for stage in network.encoder.stages[:2]:
        hidden = stage(hidden)
        layers.append(hidden)
    return layers


def statistics(layer: Tensor) -> tuple[Tensor, Tensor]:
    """The channels' means and covariances, which say what is in a picture but not where."""
    channels = layer[0].flatten(1)
    mean = channels.mean(1, keepdim=True)
    return mean, (channels - mean) @ (channels - mean).T / channels.shape[1]


def distance(found: Tensor, wanted: Tensor) -> Tensor:
    """Relative and bounded, so that no layer needs a weight of its own or drowns the others."""
    return (found - wanted).square().sum() / (found.square().sum() + wanted.square().sum() + 1e-8)


def recolored(image: Tensor, like: Tensor) -> Tensor:
    """The image with the other's mean and spread in each channel."""
    standard = (image - image.mean((2, 3), keepdim=True)) / (image.std((2, 3), keepdim=True) + 1e-4)
    return (standard * like.std((2, 3), keepdim=True) + like.mean((2, 3), keepdim=True)).clamp(0, 1)


def paint(start: Tensor, content: Tensor, style: Tensor, iterations: int) -> Tensor:
    canvas = functional.interpolate(start, content.shape[2:], mode="bicubic").requires_grad_()
    wanted_content = features(recolored(content, style))
    wanted_style = [statistics(layer) for layer in features(style)]

    def loss() -> Tensor:
        layers = features(canvas)
        total = options.smoothness * (canvas.diff(dim=2).square().mean() + canvas.diff(dim=3).square().mean())
        for layer, wanted in zip(layers, wanted_style, strict=True):
            total = total + sum(map(distance, statistics(layer), wanted))
        for index in () if options.texture else CONTENT_LAYERS:
            total = total + options.content_weight * distance(layers[index], wanted_content[index])
        return total

    result = minimize(loss, canvas, region=Clamp(0, 1), max_iterations=iterations, snapshot=lambda: canvas)
    print(f"{result.reason} at {result.value:.4f}, after {result.evaluations} evaluations")
    return canvas.detach()


# %% Options
parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--content", help="the picture to repaint")
parser.add_argument("--style", help="the picture whose style or texture is taken")
parser.add_argument("--texture", action="store_true", help="start from noise, with no content")
parser.add_argument("--sizes", type=int, nargs="+", default=[80, 160, 288], help="in pixels, coarse to fine")
parser.add_argument("--iterations", type=int, default=50, help="for each size")
parser.add_argument("--content-weight", type=float, default=1.5)
parser.add_argument("--smoothness", type=float, default=10.0)
parser.add_argument(
    "--model", default="microsoft/resnet-50", help="a ResNet's name on the hub, or its folder"
)
parser.add_argument("--output", help="also save the result in this file")
options = parser.parse_args()

# %% Pictures
style_picture = picture(options.style) if options.style else picture(f"{SAMPLES}/flower.jpg").crop(PETALS)
content_picture = style_picture if options.texture else picture(options.content or f"{SAMPLES}/china.jpg")
runner.show(style_picture, caption="Style")
if not options.texture:
    runner.show(content_picture, caption="Content")

# %% Network
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
network = (
    ResNetForImageClassification.from_pretrained(options.model).resnet.to(device).eval().requires_grad_(False)
)
# The stem's stride and maximum favour some pixels, which paints a grid. `features` averages instead.
network.embedder.embedder.convolution.stride = (1, 1)
network.embedder.embedder.convolution.padding_mode = "reflect"

# %% Coarse to fine
torch.manual_seed(0)
painting = as_tensor(content_picture, options.sizes[0])
if options.texture:
    painting = painting.mean((2, 3), keepdim=True) + 0.1 * torch.randn_like(painting)
for size in options.sizes:
    with runner.notebook(f"{size} pixels"):
        targets = as_tensor(content_picture, size), as_tensor(style_picture, size)
        painting = paint(painting, *targets, options.iterations)

# %% Result
finished = Image.fromarray((painting[0].permute(1, 2, 0) * 255).round().byte().cpu().numpy())
runner.show(finished, caption="Result")
if options.output:
    finished.save(options.output)
