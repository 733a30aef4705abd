import math
import zlib

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet.gluon.model_zoo import vision

# From MXNet 1.9.1: the number of saved elements, and the CRC of the parameters' paths and names.
RECORDED = {
    "alexnet": (61100840, 0xB1A9FFF5),
    "densenet121": (8062504, 0x43CC19DC),
    "inceptionv3": (23869000, 0x2C994126),
    "mobilenet0.75": (2601976, 0xE5C9EB5C),
    "mobilenetv2_0.5": (1983104, 0x90A035DF),
    "resnet18_v1": (11699112, 0x456E3A14),
    "resnet34_v2": (21811380, 0xB9D39935),
    "resnet50_v1": (25629032, 0xF41BC941),
    "resnet50_v2": (25595060, 0x4FA3A7D1),
    "squeezenet1.0": (1248424, 0xBDCF04ED),
    "squeezenet1.1": (1235496, 0x989C99CC),
    "vgg13": (133047848, 0x6A511316),
    "vgg19_bn": (143689256, 0x52E8471C),
}


@pytest.mark.parametrize("name", RECORDED)
def test_a_model_has_mxnets_parameters(name):
    net = vision.get_model(name)
    side = 299 if name == "inceptionv3" else 224
    arguments, outputs, states = net(mx.sym.var("data")).infer_shape(data=(1, 3, side, side))
    names = " ".join([*net._collect_params_with_prefix(), *net.collect_params()]).replace(
        net.prefix, ""
    )
    assert outputs == [(1, 1000)]
    assert (sum(map(math.prod, arguments[1:] + states)), zlib.crc32(names.encode())) == RECORDED[
        name
    ]


@pytest.mark.parametrize(
    ("file", "save"),
    [("mobilenet0.25.params", "save_parameters"), ("mobilenet0.25-0123abcd.params", "save_params")],
)
def test_pretrained_weights_are_read_from_root(tmp_path, file, save):
    mx.random.seed(0)
    x = mx.nd.random.normal(shape=(1, 3, 32, 32))
    net = vision.mobilenet0_25(classes=3)
    net.initialize(mx.init.MSRAPrelu("in"))
    expected = net(x).asnumpy()
    getattr(net, save)(str(tmp_path / file))
    loaded = vision.get_model("MobileNet0.25", pretrained=True, root=tmp_path, classes=3)
    assert expected.any()
    np.testing.assert_array_equal(loaded(x).asnumpy(), expected)


def test_missing_or_ambiguous_weights_say_what_to_put_where(tmp_path, monkeypatch):
    monkeypatch.setenv("MXNET_HOME", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=f"alexnet-HASH.params in {tmp_path}/models"):
        vision.alexnet(pretrained=True)
    for digit in "01":
        (tmp_path / f"alexnet-{digit * 8}.params").touch()
    with pytest.raises(ValueError, match=r"copy the one to use to alexnet\.params"):
        vision.alexnet(pretrained=True, root=tmp_path)


def test_an_unknown_model_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"no model 'resnet18'.*'resnet18_v1'"):
        vision.get_model("resnet18")
