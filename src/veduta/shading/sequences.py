"""Random and low-discrepancy numbers, as pure functions of a sample's number and a key.

Every pair of dimensions is the first two of Sobol's sequence, shuffled and Owen-scrambled by hashes of its
own key (Burley, "Practical Hash-based Owen Scrambling", 2020). The first 2ᵏ samples are stratified for any k.
"""

from veduta.simd import Floats, Ints, Vec2, inlined, reverse_bits, shift_down

_GOLDEN = 0x9E3779B9
_FRACTION_BITS = 24  # as many as a float32 holds


@inlined
def hashed(x: Ints) -> Ints:
    """A permutation of the 32-bit numbers in which each bit depends on all the others."""
    x = (x ^ shift_down(x, 16)) * 0x21F0AAAD
    x = (x ^ shift_down(x, 15)) * 0x735A2D97
    return x ^ shift_down(x, 15)


@inlined
def subkey(key: Ints, number: Ints | int) -> Ints:
    """The `number`th of the unrelated keys that follow from one."""
    return hashed(key + (Ints(number) + 1) * _GOLDEN)


@inlined
def fraction(x: Ints) -> Floats:
    """Bits as a number in [0, 1)."""
    return Floats(shift_down(x, 32 - _FRACTION_BITS)) * (1 / (1 << _FRACTION_BITS))


@inlined
def stratified_pair(index: Ints, key: Ints) -> Vec2:
    """Sample `index` of a sequence in the unit square."""
    x = y = reverse_bits(_scrambled(reverse_bits(index), key))
    # The second dimension's matrix is Pascal's triangle modulo 2, which factors into five butterflies.
    y ^= shift_down(y, 1) & 0x55555555
    y ^= shift_down(y, 2) & 0x33333333
    y ^= shift_down(y, 4) & 0x0F0F0F0F
    y ^= shift_down(y, 8) & 0x00FF00FF
    y ^= shift_down(y, 16)
    return Vec2(_coordinate(x, hashed(key ^ 1)), _coordinate(y, hashed(key ^ 2)))


@inlined
def _coordinate(digits: Ints, key: Ints) -> Floats:
    """The lowest bit is the first binary place."""
    return fraction(reverse_bits(_scrambled(digits, key)))


@inlined
def _scrambled(x: Ints, key: Ints) -> Ints:
    """Flip each bit at random, by those below it: Laine and Karras's hash, as Vegdahl (2021) improved it."""
    x ^= x * 0x3D20ADEA
    x = (x + key) * (shift_down(key, 16) | 1)
    x ^= x * 0x05526C56
    return x ^ x * 0x53A22864
