"""ONNX's own test cases for single operators, as the installed `onnx` package makes them."""

import re
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.case.node import collect_testcases

import glueball as gb
from glueball import nn

DTYPES = {
    getattr(onnx.TensorProto, name)
    for name in (
        *("BOOL", "FLOAT16", "BFLOAT16", "FLOAT", "DOUBLE"),
        *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}

# Their expected values are NumPy's draws.
RANDOM = re.compile(r"test_bernoulli.*|test_training_dropout(_default)?(_mask)?")

# Each case that is refused, under what its error must name.
REFUSED = {
    "'AveragePool' with dilations": """
        averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True
    """,
    "'BitCast'": """
        bitcast_2d_float32_to_int32 bitcast_bool_to_uint8 bitcast_float32_to_int32
        bitcast_float64_to_int64 bitcast_int32_to_float32 bitcast_int64_to_float64
        bitcast_int8_to_uint8 bitcast_scalar_float32_to_int32 bitcast_uint16_to_int16
        bitcast_uint32_to_int32
    """,
    "'DequantizePacked'": """
        dequantizepacked_empty dequantizepacked_iq4_nl_float16 dequantizepacked_mxfp4
        dequantizepacked_q4_0 dequantizepacked_q5_1
    """,
    "'ImageDecoder'": """
        image_decoder_decode_bmp_rgb image_decoder_decode_jpeg2k_rgb image_decoder_decode_jpeg_bgr
        image_decoder_decode_jpeg_grayscale image_decoder_decode_jpeg_rgb
        image_decoder_decode_png_rgb image_decoder_decode_pnm_rgb image_decoder_decode_tiff_rgb
        image_decoder_decode_webp_rgb
    """,
    "'Pack'": """
        pack_3bit pack_empty pack_empty_rows pack_rows_5bit pack_ternary pack_uint32_axis
    """,
    "'RoiAlign' with mode='max'": "roialign_mode_max",
    "'Scan' before opset 9": "scan_sum",
    "'TfIdfVectorizer'": """
        tfidfvectorizer_tf_batch_onlybigrams_skip0 tfidfvectorizer_tf_batch_onlybigrams_skip5
        tfidfvectorizer_tf_batch_uniandbigrams_skip5 tfidfvectorizer_tf_only_bigrams_skip0
        tfidfvectorizer_tf_onlybigrams_levelempty tfidfvectorizer_tf_onlybigrams_skip5
        tfidfvectorizer_tf_uniandbigrams_skip5
    """,
    "'Unpack'": """
        unpack_3bit unpack_empty unpack_empty_rows unpack_rows_5bit unpack_ternary
        unpack_uint32_axis
    """,
    "ml.ArrayFeatureExtractor": "ai_onnx_ml_array_feature_extractor",
    "ml.Binarizer": "ai_onnx_ml_binarizer",
    "ml.TreeEnsemble": """
        ai_onnx_ml_tree_ensemble_set_membership ai_onnx_ml_tree_ensemble_single_tree
    """,
    "preview.FlexAttention": """
        flexattention flexattention_causal_mask flexattention_diff_head_sizes flexattention_double
        flexattention_fp16 flexattention_gqa flexattention_prob_mod
        flexattention_relative_positional flexattention_scaled flexattention_score_mod
        flexattention_soft_cap
    """,
    "training.Adagrad": "adagrad adagrad_multiple",
    "training.Adam": "adam adam_multiple",
    "training.Momentum": "momentum momentum_multiple nesterov_momentum",
}

# ONNX computed what these expect in complex64, which put 1.9e-7 where the answer is 0, and then
# allows 1e-7. They are held to that tolerance around the answer in float64.
MISCOMPUTED = ("dft_inverse", "dft_inverse_opset19")


def applies(case):
    values = [*case.model.graph.input, *case.model.graph.output]
    return (
        all(value.type.tensor_type.elem_type in DTYPES for value in values)
        and "_expanded" not in case.name
        and not RANDOM.fullmatch(case.name)
    )


with warnings.catch_warnings(), np.errstate(all="ignore"):
    warnings.simplefilter("ignore")
    CASES = {case.name.removeprefix("test_"): case for case in collect_testcases() if applies(case)}
REASONS = {name: reason for reason, names in REFUSED.items() for name in names.split()}


def as_array(value):
    is_message = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_message else np.asarray(value)


def as_tensor(value):
    array = as_array(value)
    if array.dtype.name == "bfloat16":
        return gb.asarray(array.astype("float32")).astype("bfloat16")
    return gb.asarray(array)


def exactly(tensor):
    """The elements, in a dtype that NumPy has and that holds them all."""
    return (tensor.astype("float32") if str(tensor.dtype) == "bfloat16" else tensor).numpy()


def load(case, folder):
    onnx.save(case.model, folder / "case.onnx")
    return nn.SymbolBlock.imports(folder / "case.onnx")


def run(model, inputs):
    outputs = model(*map(as_tensor, inputs))
    return outputs if isinstance(outputs, tuple) else (outputs,)


def check(got, expected, case):
    assert (str(got.dtype), got.shape) == (expected.dtype.name, expected.shape)
    if expected.dtype.kind in "biu":
        np.testing.assert_array_equal(got.numpy(), expected)
        return
    # The tolerances are those of ONNX's own runner, which allows bfloat16 two units.
    rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
    np.testing.assert_allclose(
        exactly(got).astype("float64"), expected.astype("float64"), rtol=rtol, atol=case.atol
    )


def inverse_transform(pairs):
    signal = np.fft.ifft(pairs.astype("float64") @ [1, 1j], axis=1)
    return np.stack([signal.real, signal.imag], -1).astype(pairs.dtype)


def bits(tensor):
    array = exactly(tensor)
    return np.where(np.isnan(array), 0, array).tobytes(), np.isnan(array).tobytes()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("onnx_cases")


@pytest.mark.parametrize("name", sorted(CASES.keys() - REASONS.keys()))
def test_a_case_gives_what_onnx_expects_with_the_same_bits_in_both_modes(name, folder):
    case = CASES[name]
    model = load(case, folder)
    for inputs, stated in case.data_sets:
        outputs = [inverse_transform(inputs[0])] if name in MISCOMPUTED else stated
        model.hybridize(False)
        eager = run(model, inputs)
        model.hybridize()
        for got, hybridized, expected in zip(eager, run(model, inputs), outputs, strict=True):
            check(got, as_array(expected), case)
            assert bits(hybridized) == bits(got)


@pytest.mark.parametrize("name", REASONS)
def test_a_case_is_refused_by_name_when_it_is_imported(name, folder):
    with pytest.raises(gb.Error, match=re.escape(REASONS[name])):
        load(CASES[name], folder)


def test_nearly_all_cases_are_supported():
    assert len(CASES) > 1090
    assert len(REASONS) + len(MISCOMPUTED) < 0.08 * len(CASES)
