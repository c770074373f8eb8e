import io

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image

from runner.record.values.images import encode

RGB = np.random.default_rng(0).integers(0, 256, (6, 10, 3), dtype=np.uint8)


def pixels(value, *arguments, **options):
    return np.array(Image.open(io.BytesIO(encode(value, *arguments, **options).data)))


@pytest.mark.parametrize(
    "image",
    [
        RGB,
        RGB.transpose(2, 0, 1),
        RGB[None],
        RGB / 255,
        Image.fromarray(RGB),
        torch.from_numpy(RGB).permute(2, 0, 1),
        (torch.from_numpy(RGB) / 255).requires_grad_(),
    ],
)
def test_every_layout_gives_the_same_picture(image):
    assert np.array_equal(pixels(image), RGB)


def test_a_batch_is_a_grid():
    grid = pixels(torch.ones(4, 1, 8, 8, dtype=torch.bfloat16))
    assert grid.shape == (18, 18)
    assert np.count_nonzero(grid == 255) == 4 * 64


def test_values_outside_are_clipped_and_counted():
    values = np.array([[-1, 0, 0.5, 1, 2, np.nan, 1, 1]])
    assert pixels(values).tolist() == [[0, 0, 128, 255, 255, 0, 255, 255]]
    assert encode(values).clipped == 3 / 8
    assert pixels(values[:, :5], (-2, 2)).tolist() == [[64, 128, 159, 191, 255]]
    assert pixels(values[:, :5], "auto").tolist() == [[0, 85, 128, 170, 255]]
    assert pixels(np.array([[300, -5]])).tolist() == [[255, 0]]


def test_jpeg_unless_small_transparent_or_lossless():
    large = np.zeros((129, 20, 3))
    assert encode(large).suffix == ".jpg"
    assert encode(large[:128]).suffix == encode(large, lossless=True).suffix == ".png"
    assert encode(np.zeros((129, 20, 4))).suffix == ".png"
    assert encode(np.ones((129, 20, 4))).suffix == ".jpg"


def test_a_long_side_is_scaled_down_unless_lossless():
    image = np.zeros((10, 4096), np.uint8)
    assert pixels(image).shape == (5, 2048)
    assert pixels(image, lossless=True).shape == (10, 4096)


def test_a_figure_and_a_path(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    assert np.array_equal(pixels(tmp_path / "a.png"), RGB)
    assert pixels(Figure(figsize=(2, 1), dpi=100)).shape == (100, 200, 3)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "81 megapixels"),
        (np.zeros(5), r"shape \(5,\)"),
        (np.zeros((2, 7, 9, 9)), "channels"),
        (np.zeros((0, 9)), "empty"),
    ],
)
def test_what_is_no_image_says_why(image, message):
    with pytest.raises(ValueError, match=message):
        encode(image)
