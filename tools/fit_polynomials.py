#!/usr/bin/env python3
"""Derives the polynomials and constants of src/glueball/kernels/math/coefficients.h.

Needs mpmath. Run it from the repository's root:

    python3 tools/fit_polynomials.py > src/glueball/kernels/math/coefficients.h
    clang-format -i src/glueball/kernels/math/coefficients.h
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby

import mpmath as mp

Function = Callable[[mp.mpf], mp.mpf]

GRID_POINTS = 400
EXCHANGES = 8
PRECISIONS = {"float": 24, "double": 53}
# The largest exponent of a double, and then the 192 bits that multiply its mantissa.
TWO_OVER_PI_WORDS = 19


@dataclass(frozen=True)
class Fit:
    """A polynomial P that minimises the largest |weight * (P - target)| on an interval."""

    name: str
    formula: str
    target: Function
    weight: Function
    interval: tuple[float, float]
    terms: dict[str, int]


def odd_series(name: str, function: Function, limit: float, terms: dict[str, int]) -> Fit:
    """The fit, in relative error, of an odd function whose slope at zero is 1."""
    return Fit(
        name,
        f"{name}(x) = x + x^3 P(x^2) for |x| <= {limit}",
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        (0, limit**2),
        terms,
    )


def atanh_remainder(z: mp.mpf, skipped: int) -> mp.mpf:
    """The series of atanh(s) / s in z = s^2, less its first terms and their power of z."""
    head = sum(z**n / (2 * n + 1) for n in range(skipped))
    return (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - head) / z**skipped


def erfc_factor(centred: mp.mpf) -> mp.mpf:
    """What the polynomial of erfc stands for, at u - 1/2."""
    u = centred + 0.5
    x = 3 * u / (1 - u)
    return (mp.erfc(x) * (1 + 2 * x) * mp.exp(x * x) - 1) / u


def erf_tail(limit: float, terms: dict[str, int]) -> Fit:
    """The fit of erf from 1 up to where it rounds to 1."""
    return Fit(
        "erf_tail",
        f"erf(x) = 1 - exp(P(x - 1)) for 1 <= x <= {limit}",
        lambda t: mp.log(mp.erfc(t + 1)),
        lambda t: mp.erfc(t + 1),
        (0, limit - 1),
        terms,
    )


def erfc_whole(limit: float, terms: dict[str, int]) -> Fit:
    """The fit of erfc from 0 up to where it rounds to 0."""
    return Fit(
        "erfc",
        f"erfc(x) = exp(-x^2) (1 + u P(u - 1/2)) / (1 + 2x), u = x / (x + 3) for x <= {limit}",
        erfc_factor,
        lambda centred: centred + 0.5,
        (-0.5, limit / (limit + 3) - 0.5),
        terms,
    )


FITS = [
    Fit(
        "exp",
        "exp(x) = 1 + x + x^2 P(x) for |x| <= log(2) / 2",
        lambda x: (mp.expm1(x) - x) / x**2,
        lambda x: abs(x**2 / mp.expm1(x)),
        (-0.3468, 0.3468),
        {"float": 5, "double": 10},
    ),
    Fit(
        "log",
        "2 atanh(s) = 2s + s^3 P(s^2) for |s| <= 3 - sqrt(8)",
        lambda z: 2 * atanh_remainder(z, 1),
        lambda z: z / 2,
        (0, 0.02944),
        {"float": 3, "double": 7},
    ),
    Fit(
        "wide_log",
        "atanh(s) = s + s^3 / 3 + s^5 / 5 + s^7 P(s^2) for |s| <= 3 - sqrt(8)",
        lambda z: atanh_remainder(z, 3),
        lambda z: z**3,
        (0, 0.02944),
        {"double": 7},
    ),
    odd_series("sin", mp.sin, 0.786, {"double": 6}),
    Fit(
        "cos",
        "cos(x) = 1 - x^2 / 2 + x^4 P(x^2) for |x| <= 0.786",
        lambda z: (mp.cos(mp.sqrt(z)) - 1 + z / 2) / z**2,
        lambda z: z**2 / mp.cos(mp.sqrt(z)),
        (0, 0.786**2),
        {"double": 6},
    ),
    odd_series("asin", mp.asin, 0.5, {"double": 13}),
    odd_series("atan", mp.atan, 0.5, {"double": 13}),
    odd_series("sinh", mp.sinh, 1, {"float": 4, "double": 7}),
    odd_series("tanh", mp.tanh, 0.625, {"float": 5, "double": 12}),
    Fit(
        "erf",
        "erf(x) = x + x P(x^2) for |x| <= 1",
        lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
        lambda z: mp.sqrt(z) / mp.erf(mp.sqrt(z)),
        (0, 1),
        {"float": 7, "double": 13},
    ),
    erf_tail(4, {"float": 7}),
    erf_tail(6, {"double": 20}),
    erfc_whole(10.25, {"float": 10}),
    erfc_whole(27.5, {"double": 24}),
]


def alternating_extrema(errors: list[mp.mpf], count: int) -> list[int]:
    """The indices of `count` peaks of alternating sign, the highest among them."""
    runs = groupby(range(len(errors)), key=lambda i: errors[i] > 0)
    peaks = [max(run, key=lambda i: abs(errors[i])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit, terms: int) -> tuple[list[mp.mpf], mp.mpf]:
    """The coefficients, lowest first, and their error, by Remez exchange on a Chebyshev grid."""
    low, high = fit.interval
    angles = (mp.pi * (i + 0.5) / GRID_POINTS for i in range(GRID_POINTS))
    grid = [low + (high - low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    targets = [fit.target(x) for x in grid]
    weights = [fit.weight(x) for x in grid]
    nodes = [(2 * i + 1) * GRID_POINTS // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(EXCHANGES):
        rows = [
            [grid[node] ** power for power in range(terms)] + [(-1) ** i / weights[node]]
            for i, node in enumerate(nodes)
        ]
        coefficients = list(mp.lu_solve(rows, [targets[node] for node in nodes]))[:terms]
        errors = [
            weight * (mp.polyval(coefficients[::-1], x) - target)
            for x, target, weight in zip(grid, targets, weights, strict=True)
        ]
        nodes = alternating_extrema(errors, terms + 1)
    return coefficients, max(map(abs, errors))


def split(value: mp.mpf, widths: Iterable[int]) -> list[mp.mpf]:
    """Numbers with mantissas of the given widths, each the nearest to what is left of `value`."""
    parts: list[mp.mpf] = []
    for width in widths:
        rest = value - sum(parts)
        with mp.workprec(width):
            parts.append(+rest)
    return parts


def print_array(name: str, comment: str, values: list[mp.mpf], ctype: str) -> None:
    """Prints a member that holds `values`, rounded to `ctype`."""
    rounded = [float(split(value, [PRECISIONS[ctype]])[0]) for value in values]
    literals = [f"{value:.8e}F" if ctype == "float" else repr(value) for value in rounded]
    print(f"  /// {comment}.")
    print(f"  static constexpr std::array {name} = {{{', '.join(literals)}}};")


def print_coefficients(ctype: str) -> None:
    """Prints the specialisation for `ctype`."""
    precision = PRECISIONS[ctype]
    print(f"template <>\nstruct Coefficients<{ctype}> {{")
    for fit in FITS:
        if ctype in fit.terms:
            coefficients, error = remez(fit, fit.terms[ctype])
            comment = f"{fit.formula}, within 2^{float(mp.log(error, 2)):.0f}"
            print_array(fit.name, comment, coefficients, ctype)
    ln2 = split(mp.ln2, [precision - (8 if ctype == "float" else 11), precision])
    print_array("ln2", "log(2), where any exponent times the first part is exact", ln2, ctype)
    if ctype == "double":
        half_pi = split(mp.pi / 2, [33, 33, 33, precision])
        comment = "pi / 2, where an integer below 2^20 times any part but the last is exact"
        print_array("half_pi", comment, half_pi, ctype)
        for name, comment, value in [
            ("quarter_pi", "pi / 4", mp.pi / 4),
            ("log2_e", "1 / log(2)", 1 / mp.ln2),
            ("log10_e", "1 / log(10)", 1 / mp.ln10),
            ("third", "1 / 3", mp.mpf(1) / 3),
            ("fifth", "1 / 5", mp.mpf(1) / 5),
        ]:
            print_array(name, comment, split(value, [precision, precision]), ctype)
    print("};\n")


def print_two_over_pi() -> None:
    """Prints the table by which huge angles are reduced."""
    with mp.workprec(64 * (TWO_OVER_PI_WORDS + 1)):
        bits = int(mp.ldexp(2 / mp.pi, 64 * TWO_OVER_PI_WORDS))
    words = [f"0x{(bits >> 64 * i) % 2**64:016x}" for i in range(TWO_OVER_PI_WORDS, -1, -1)]
    print("/// The bits of 2 / pi, highest first. The binary point follows the first word.")
    print(f"inline constexpr std::array<std::uint64_t, {len(words)}> two_over_pi_bits = ")
    print(f"{{{', '.join(words)}}};\n")


def main() -> None:
    """Prints the header."""
    mp.mp.prec = 300
    print("// Written by tools/fit_polynomials.py. Change that, not this.\n")
    print("#pragma once\n\n#include <array>\n#include <cstdint>\n")
    print("namespace glueball::kernels {\n")
    print("/// Minimax polynomials, lowest power first, and constants as sums of parts.")
    print("template <class T>\nstruct Coefficients;\n")
    for ctype in PRECISIONS:
        print_coefficients(ctype)
    print_two_over_pi()
    print("}  // namespace glueball::kernels")


if __name__ == "__main__":
    main()
