"""Uses an installed package as its users do. Run it in an empty folder outside the checkout.

With the names of modules, it imports them in that order and also works with each of them.
"""

import importlib
import multiprocessing
import subprocess
import sys
from pathlib import Path

for module in sys.argv[1:]:
    importlib.import_module(module)

import numpy as np  # noqa: E402

import glueball as gb  # noqa: E402
from glueball import autograd, nn  # noqa: E402


def train():
    """A model and its input, which are large enough to start the threads."""
    gb.random.seed(0)
    x, labels = gb.random.normal((128, 256)), gb.arange(128) % 10
    net = nn.Sequential(nn.Dense(256), nn.ReLU(), nn.Dense(10))
    net.hybridize()
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(learning_rate=1e-2))
    for _ in range(10):
        with autograd.record():
            loss = gb.loss.SoftmaxCrossEntropy()(net(x), labels)
        loss.backward()
        trainer.step(batch_size=len(x))
    assert net(x).argmax(1).tolist() == labels.tolist()
    return net, x


def trained_outputs():
    net, x = train()
    return net(x).numpy()


def check_export(net, x, expected):
    net.export("net.glueball", x)
    np.testing.assert_array_equal(nn.SymbolBlock.imports("net.glueball")(x).numpy(), expected)
    np.savez_compressed("x.npz", x=x.numpy())
    subprocess.run(["glueball", "run", "net.glueball", "x.npz", "--output", "y.npy"], check=True)
    np.testing.assert_array_equal(np.load("y.npy"), expected)


def check_codecs():
    grey = gb.full((8, 8, 3), 128, dtype="uint8")
    for encode in (gb.data.encode_png, gb.data.encode_jpeg):
        assert gb.data.decode_image(encode(grey)).tolist() == grey.tolist()


def check_torch(net, x, expected):
    torch = sys.modules["torch"]
    first, second = (
        [torch.tensor(p.data.numpy()) for p in (layer.weight, layer.bias)]
        for layer in (net[0], net[2])
    )
    linear = torch.nn.functional.linear
    theirs = linear(linear(torch.from_dlpack(x), *first).relu(), *second)
    np.testing.assert_allclose(gb.from_dlpack(theirs).numpy(), expected, atol=1e-3)


def check_onnx_runtime(net, x, expected):
    net.export("net.onnx", x)
    session = sys.modules["onnxruntime"].InferenceSession("net.onnx")
    np.testing.assert_allclose(session.run(None, {"x": x.numpy()})[0], expected, atol=1e-3)


def main():
    package = Path(gb.__file__).parent
    assert (package / "_core/__init__.pyi").exists()
    assert (package / "py.typed").exists()
    gb.set_num_threads(2)
    net, x = train()
    expected = net(x).numpy()
    check_export(net, x, expected)
    check_codecs()
    if "torch" in sys.argv:
        check_torch(net, x, expected)
    if "onnxruntime" in sys.argv:
        check_onnx_runtime(net, x, expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(trained_outputs).get(120), expected)


if __name__ == "__main__":
    main()
