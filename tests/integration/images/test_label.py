import numpy as np
import pytest
from scipy import ndimage


def check(daemon, image, connectivity):
    expected, count = ndimage.label(
        image, ndimage.generate_binary_structure(image.ndim, connectivity)
    )
    job = daemon.run("label", input=image, connectivity=connectivity, output="labels")
    labels = daemon.download("labels")
    assert (labels.dtype, job["result"]["count"]) == ("i4", count)
    np.testing.assert_array_equal(labels, expected)


@pytest.mark.parametrize("connectivity", [1, 2, 3])
@pytest.mark.parametrize("shape", [(301, 517), (41, 50, 67), (1, 1), (9, 1, 70), (70, 9, 1)])
def test_matches_scipy(daemon, rng, shape, connectivity):
    for density in (0, 0.1, 0.14, 0.32, 0.41, 0.6, 1):  # round each threshold of percolation
        check(daemon, rng.random(shape) < density, connectivity)


def test_one_long_snake_and_signed_values(daemon):
    snake = np.zeros((400, 401), "f4")
    snake[:, ::2] = -0.5
    snake[0, 1::4] = snake[-1, 3::4] = 1e-20
    check(daemon, snake, 1)
