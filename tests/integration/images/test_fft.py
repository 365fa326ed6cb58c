import numpy as np
import pytest

from tests.support.images import worst_error


def complex_noise(rng, shape):
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


@pytest.mark.parametrize(
    ("shape", "axes"),
    [
        ((31,), None),
        ((30, 31), None),
        ((2, 30, 1, 17), [3, -3]),
        ((17, 300, 5), 0),
        ((2, 5003), -1),
        ((1, 1), None),
    ],
)
def test_matches_numpy(each_daemon, rng, shape, axes):
    signal = complex_noise(rng, shape)
    listed = [axes] if isinstance(axes, int) else axes

    def check(given, expected, **params):
        got = each_daemon.compute("fft", input=given, axes=axes, **params)
        assert got.dtype == ("c8" if np.iscomplexobj(expected) else "f4")
        assert worst_error(got, expected) < 1e-5

    spectrum, half = np.fft.fftn(signal, axes=listed), np.fft.rfftn(signal.real, axes=listed)
    check(signal, spectrum)
    check(signal, np.fft.ifftn(signal, axes=listed), inverse=True)
    check(signal.real, np.fft.fftn(signal.real, axes=listed))
    check(signal, np.fft.fftshift(spectrum, listed), shift=True)
    check(np.fft.fftshift(spectrum, listed), signal, shift=True, inverse=True)
    check(signal.real, half, real=True)
    check(half, signal.real, real=True, inverse=True, length=shape[(listed or [-1])[-1]])


def test_real_transforms_shift_all_but_the_halved_axis(daemon, rng):
    image = rng.integers(-99, 99, (31, 30), "i2")
    half = daemon.compute("fft", input=image, real=True, shift=True)
    assert worst_error(half, np.fft.fftshift(np.fft.rfft2(image), 0)) < 1e-5
    assert (
        worst_error(daemon.compute("fft", input=half, real=True, shift=True, inverse=True), image)
        < 1e-5
    )
    arbitrary = complex_noise(rng, (31, 16))
    assert (
        worst_error(
            daemon.compute("fft", input=arbitrary, real=True, inverse=True),
            np.fft.irfft2(arbitrary),
        )
        < 1e-5
    )


@pytest.mark.parametrize("shape", [(30, 64), (17, 31)])
@pytest.mark.slow
def test_parseval_through_100_round_trips(each_daemon, rng, shape):
    signal = complex_noise(rng, shape)
    energy = np.sum(np.abs(signal) ** 2)
    each_daemon.upload("signal", signal)
    for _ in range(100):
        each_daemon.run("fft", input="signal", output="spectrum")
        each_daemon.run("fft", input="spectrum", output="signal", inverse=True)
    assert np.mean(np.abs(each_daemon.download("spectrum")) ** 2) == pytest.approx(energy, rel=1e-4)
    assert np.sum(np.abs(each_daemon.download("signal")) ** 2) == pytest.approx(energy, rel=1e-4)
    assert worst_error(each_daemon.download("signal"), signal) < 1e-4


@pytest.mark.parametrize(
    ("params", "code", "field", "words"),
    [
        ({"axes": [0, -2]}, "invalid_value", "axes", "each once"),
        ({"axes": 2}, "invalid_value", "axes", "(4, 4)"),
        ({"real": True}, "unsupported_type", "input", "complex"),
        ({"length": 5}, "invalid_value", "length", "inverse"),
    ],
)
def test_refusals(daemon, refused, params, code, field, words):
    refused(daemon.attempt("fft", input=np.ones((4, 4), "c8"), **params), 422, code, field, words)
