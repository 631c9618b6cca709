import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mcm.data.resize import resize_image, resize_mask
from mcm.training.augment import Augmenter
from mcm.training.config import Recipe


def white_on_black(height, width):
    """An image that is its own mask, and that no flip or turn maps to itself."""
    mask = np.zeros((height, width), bool)
    mask[height // 8 : height // 2, width // 4 : 7 * width // 8] = True
    mask[height // 2 : 3 * height // 4, width // 4 : width // 2] = True
    return np.repeat(mask[..., None], 3, 2).astype(np.uint8) * 200, mask


@given(st.integers(40, 700), st.integers(40, 700), st.integers(0, 99), st.integers(1, 99))
def test_a_mask_stays_on_its_image(height, width, seed, epoch):
    image, mask = white_on_black(height, width)
    image, mask = Augmenter(Recipe(), seed)(
        resize_image(image, 96), resize_mask(mask, 96), epoch, 0
    )
    grey = image[..., 0].astype(float)
    grey = (grey - grey.min()) / np.ptp(grey)
    # Bilinear edges are grey. A mask half a pixel off would claim darker pixels than a corner's.
    assert grey[mask == 1].min() > 0.2
    assert grey[mask == 0].max() < 0.55


def test_augmentation_follows_the_seed_the_epoch_and_the_frame():
    image = np.random.default_rng(0).integers(0, 256, (32, 32, 3), np.uint8)

    def draws(seed, keys):
        augment = Augmenter(Recipe(), seed)
        return [augment(image, image[..., 0], *key)[0].tobytes() for key in keys]

    epochs, frames = [(n, 0) for n in range(20)], [(1, n) for n in range(20)]
    assert len(set(draws(0, epochs))) > 10
    assert len(set(draws(0, frames))) > 10
    assert draws(0, epochs) == draws(0, epochs[::-1])[::-1] != draws(1, epochs)


def test_each_flip_and_turn_is_drawn_on_its_own():
    image, mask = white_on_black(32, 32)
    augment = Augmenter(Recipe(), 0)
    poses = [augment(image, mask.view(np.uint8), n, 0)[1].tobytes() for n in range(800)]
    shares = sorted(poses.count(pose) / len(poses) for pose in set(poses))
    # A quarter of draws turn by 90° or 270°; two fair flips then spread each kind over four poses.
    assert np.allclose(shares, [1 / 16] * 4 + [3 / 16] * 4, atol=0.035)
