"""Sequences of several lengths, and attention over interleaved projections."""

from mxnet_oracle import Given, Op

INTERLEAVED = "_contrib_interleaved_matmul_"
LENGTHS = [4, 1, 3]


def with_lengths(name, shape, dtype=None, **attributes):
    return Op(name, shape, Given(LENGTHS, dtype), use_sequence_length=True, **attributes)


def last_step(axis):
    # Without lengths, MXNet's gradient writes out of bounds.
    sliced = Op("slice_axis", (4, 3, 2), axis=axis, begin=-1, end=None)
    return Op("SequenceLast", (4, 3, 2), axis=axis).using(oracle=Op("squeeze", sliced, axis=axis))


CASES = [
    *[
        case
        for name in ("SequenceMask", "SequenceLast", "SequenceReverse")
        for case in [
            with_lengths(name, (4, 3, 2)),
            with_lengths(name, (4, 3, 2, 2), "int32"),
        ]
    ],
    with_lengths("SequenceMask", (4, 3), value=-2.5),
    with_lengths("SequenceMask", (3, 4, 2), axis=1, value=7),
    Op("SequenceMask", (2, 3, 2), Given([0, 1, 2]), use_sequence_length=True),
    Op("SequenceMask", (4, 3, 2)),
    Op("SequenceReverse", (4, 3, 2)),
    last_step(0),
    last_step(1),
    with_lengths("SequenceLast", (3, 4, 2), axis=1),
    with_lengths("SequenceLast", (4, 3)),
    *[
        case
        for heads in (1, 3)
        for case in [
            Op(INTERLEAVED + "selfatt_qk", (5, 2, 36), heads=heads),
            Op(INTERLEAVED + "selfatt_valatt", (5, 2, 36), (2 * heads, 5, 5), heads=heads),
            Op(INTERLEAVED + "encdec_qk", (4, 2, 12), (5, 2, 24), heads=heads),
            Op(INTERLEAVED + "encdec_valatt", (5, 2, 24), (2 * heads, 4, 5), heads=heads),
        ]
    ],
]
