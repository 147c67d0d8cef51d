"""The software encodings, against NumPy and ml_dtypes."""

import hashlib

import ml_dtypes
import numpy as np
import pytest
from kernrig.core.data import Fill, Pattern
from kernrig.core.dtypes import DTYPES, FP16, FP32, FP64, dtype
from kernrig.core.problem import View

NARROW = [each for each in DTYPES.values() if each.size <= 2 and not each.is_integer]


def numpy_type(kind):
    return np.dtype(getattr(ml_dtypes, kind.array_name, None) or kind.array_name)


def through(elements, method, array, kind):
    return elements.backend.to_host(getattr(elements, method)(elements.xp.asarray(array), kind))


def generated(elements, kind, fill, *shape, seed=1):
    bits = elements.generate(kind, [View.packed(*shape)], [fill], seed)
    return elements.backend.to_host(elements.decode(bits, kind)).reshape(shape)


@pytest.mark.parametrize("kind", NARROW, ids=str)
def test_every_bit_pattern_decodes_and_encodes_back(elements, kind):
    bits = np.arange(256**kind.size).astype(kind.bits_name)
    with np.errstate(invalid="ignore"):
        expected = bits.view(numpy_type(kind)).astype(np.float64)
    values = through(elements, "decode", bits, kind)
    np.testing.assert_array_equal(values, expected)
    numbers = ~np.isnan(values)
    np.testing.assert_array_equal(through(elements, "encode", values, kind)[numbers], bits[numbers])
    assert kind.largest == values[np.isfinite(values)].max()


@pytest.mark.parametrize("kind", NARROW, ids=str)
def test_rounding_is_to_nearest_even_and_happens_once(elements, kind):
    steps = through(elements, "decode", np.arange(256**kind.size // 2).astype(kind.bits_name), kind)
    steps = steps[np.isfinite(steps)]
    middles = (steps[:-1] + steps[1:]) / 2
    even = np.where(np.arange(len(middles)) % 2, steps[1:], steps[:-1])
    for sign in (1, -1):
        np.testing.assert_array_equal(through(elements, "round", sign * middles, kind), sign * even)
        np.testing.assert_array_equal(through(elements, "round", sign * middles * (1 + 2**-40), kind), sign * steps[1:])
        np.testing.assert_array_equal(
            through(elements, "round", sign * middles * (1 - 2**-40), kind), sign * steps[:-1]
        )


def test_fp32_subnormals_are_not_flushed(elements):
    bits = np.array([1, 0x100, 0x7FFFFF, 0x80000001], np.uint32)
    values = through(elements, "decode", bits, FP32)
    np.testing.assert_array_equal(values, [2.0**-149, 2.0**-141, 2.0**-126 - 2.0**-149, -(2.0**-149)])
    np.testing.assert_array_equal(through(elements, "encode", values, FP32), bits)


def test_overflow_rounds_to_infinity_but_inputs_saturate(elements):
    assert through(elements, "round", np.array([65519.0, 65520.0]), FP16).tolist() == [65504, np.inf]
    assert through(elements, "encode", np.array([1e9]), FP16).view(np.float16) == 65504


@pytest.mark.parametrize(("name", "wrapped"), [("int4", [7, -8, -1, 0]), ("int8", [7, 8, -1, -128])])
def test_integers_wrap(elements, name, wrapped):
    assert through(elements, "round", np.array([7.0, 8, 255, 128]), dtype(name)).tolist() == wrapped


def test_distributions_have_their_ranges(elements):
    uniform = generated(elements, FP64, Fill(Pattern.UNIFORM, 2, 5), 20000)
    assert 2 <= uniform.min() < 2.01 and 4.99 < uniform.max() < 5
    normal = generated(elements, FP64, Fill(Pattern.NORMAL, 3, 2), 20000)
    assert (normal.mean(), normal.std()) == pytest.approx((3, 2), abs=0.05)
    assert set(generated(elements, FP16, Fill(Pattern.INTEGER, -5, 5), 1000)) == set(range(-5, 5))
    assert set(generated(elements, FP16, Fill(Pattern.SIGNED_STEPS, 2, 0.5), 1000)) == {-1, -0.5, 0.5, 1}


@pytest.mark.parametrize("length", [1, 7, 8, 9, 100, 4099])
def test_thinned_rows_keep_few_elements_and_cover_every_place(elements, length):
    kept = generated(elements, FP32, Fill(Pattern.FULL_MANTISSA, 1, 1, nonzeros=8), 2000, length) != 0
    assert min(length, 5) <= kept.sum(axis=1).min() <= kept.sum(axis=1).max() <= 8
    assert kept.any(axis=0).all()


def test_a_few_thinned_rows_reach_every_tile(elements):
    kept = generated(elements, FP32, Fill(Pattern.FULL_MANTISSA, 1, 1, nonzeros=8), 16, 4096) != 0
    assert kept.reshape(16, -1, 32).any(axis=(0, 2)).all()


@pytest.mark.parametrize("kind", [each for each in DTYPES.values() if not each.is_integer], ids=str)
def test_finite_bits_are_finite_and_special_values_are_not(elements, kind):
    assert np.isfinite(generated(elements, kind, Fill(Pattern.FINITE_BITS), 50000)).all()
    special = generated(elements, kind, Fill(Pattern.SPECIAL, 16), 5000)
    assert np.isnan(special).any()
    assert ((special != 0) & (abs(special) < kind.smallest_normal)).any()


def test_every_back_end_makes_the_same_values(elements):
    digest = hashlib.sha256()
    for pattern in list(Pattern)[: Pattern.ARRAY]:
        digest.update(
            generated(elements, FP64, Fill(pattern, 3, 7, axis=1, nonzeros=5 * (pattern % 2)), 33, 21).tobytes()
        )
    assert digest.hexdigest()[:16] == "1718666239965b1f"
