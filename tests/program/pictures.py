"""Finding colours in what was drawn."""

import numpy as np


def pixels(image):
    return np.asarray(image.convert("RGB")).astype(int)


def red(picture):
    """A large positive displacement."""
    return (picture[..., 0] > 1.8 * picture[..., 1] + 40) & (picture[..., 2] > 0.6 * picture[..., 1] + 10)


def blue(picture):
    return (picture[..., 2] > 1.8 * picture[..., 0] + 40) & (picture[..., 1] < 0.8 * picture[..., 2])


def shades_of(colour, picture):
    """That colour, in light or in shade."""
    wanted = np.array(list(bytes.fromhex(colour)))
    light = picture.sum(-1, keepdims=True) / wanted.sum()
    return (np.abs(picture - light * wanted).max(-1) < 4) & (light[..., 0] > 0.6) & (light[..., 0] < 1.01)


def centre(mask):
    """The median column and row."""
    assert mask.sum() > 20
    return np.median(np.argwhere(mask), axis=0)[::-1]


def place_within(mask, whole):
    """Where the mask lies in the box around `whole`: from 0 to 1, rightwards and upwards."""
    (top, left), (bottom, right) = np.quantile(np.argwhere(whole), [0.001, 0.999], axis=0)
    x, y = centre(mask)
    return (x - left) / (right - left), (bottom - y) / (bottom - top)
