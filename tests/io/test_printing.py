import numpy as np
import pytest

from veduta.io.printing import Printer, print_lists, print_rows
from veduta.io.text import parse_numbers


def printed(template, *tables):
    return b"".join(print_rows(template, *tables))


def test_columns_go_between_the_literal_pieces():
    floats = np.array([[0.1, -2], [1.5e-7, 1e22], [-0.00012, 1234.5]])
    assert printed('<é a="{}" b="{}">{}\n', floats, np.array([7, -1, 2**53])).decode().splitlines() == [
        '<é a="0.1" b="-2">7',
        '<é a="1.5e-7" b="1e22">-1',
        '<é a="-0.00012" b="1234.5">9007199254740992',
    ]
    assert printed("{} {}", np.float32([0.1]), np.float64([np.float32(0.1)])) == b"0.1 0.10000000149011612"
    assert printed("{} {}", np.empty((0, 2))) == b""
    with pytest.raises(ValueError, match="not finite"):
        printed("{}", np.array([np.nan]))


def test_lists_run_across_chunks():
    sizes = np.random.default_rng(0).integers(1, 9, 5000)
    items = np.arange(sizes.sum())
    expected = "".join(f"f {' '.join(map(str, run))}\n" for run in np.split(items, np.cumsum(sizes)[:-1]))
    assert b"".join(print_lists("f", " {}", "\n", sizes, items)).decode() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_float_reads_back_the_same_from_its_fewest_digits(dtype):
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    any_bits = np.frombuffer(rng.bytes(80_000), dtype)
    powers = np.ldexp(dtype(1), np.arange(limits.minexp - limits.nmant, limits.maxexp))
    tens = dtype(10.0 ** np.arange(-30, 30))
    edges = [powers, tens, np.nextafter(tens, 0), [0, limits.max]]
    values = np.concatenate([any_bits[np.isfinite(any_bits)], rng.normal(size=10_000), *edges], dtype=dtype)
    text = printed("{} ", values)
    by_python = np.array([float(word) for word in text.split()])
    np.testing.assert_array_equal(by_python.astype(dtype), values)
    np.testing.assert_array_equal(parse_numbers(text, 0), by_python)
    ordinary = rng.random(2000).astype(dtype) + dtype(0.01)
    assert printed("{} ", ordinary).decode().split() == list(map(str, ordinary))


def test_a_printer_writes_what_each_table_gives_alone_in_order():
    random, written, expected = np.random.default_rng(0), [], []
    printer = Printer(written.append)
    for number, count in enumerate([3, 0, 1, 5000, *[400] * 30, 2]):
        points = random.random((count, 2)).astype(np.float32 if number % 3 else np.float64)
        sizes = random.integers(1, 4, count // 4)
        corners = random.integers(0, 99, sizes.sum())
        printer.text(b"o %d\n" % number)
        printer.rows("v {} {}\n", points)
        printer.lists("f", " {}", "\n", sizes, corners)
        expected += b"o %d\n" % number, *print_rows("v {} {}\n", points)
        expected += print_lists("f", " {}", "\n", sizes, corners)
    printer.flush()
    assert b"".join(written) == b"".join(expected)
