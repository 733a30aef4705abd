"""A CNN of symbols, trained by a Module and then cut at an inner layer."""

import mxnet as mx
from _shared import Seeded, classes, report, uniform

net = mx.sym.Convolution(mx.sym.var("data"), kernel=(3, 3), num_filter=4, no_bias=True)
net = mx.sym.Activation(mx.sym.BatchNorm(net, fix_gamma=False), act_type="relu")
net = mx.sym.Pooling(net, kernel=(2, 2), stride=(2, 2), pool_type="avg")
net = mx.sym.FullyConnected(net.flatten(), num_hidden=3, name="fc1", lr_mult=0.5)
net = mx.sym.SoftmaxOutput(2 * net, name="softmax")
report(" ".join(net.get_internals().list_outputs()), *net.infer_shape(data=(8, 1, 6, 6))[0])

images, labels = uniform(22, 1, 6, 6), classes(3, 22)
module = mx.mod.Module(net, fixed_param_names=["fc1_bias"])
module.fit(
    mx.io.NDArrayIter(images, labels, 8, last_batch_handle="roll_over"),
    eval_metric="ce",
    batch_end_callback=lambda step: report(f"epoch {step.epoch}", step.eval_metric.get()[1]),
    optimizer_params={"learning_rate": 0.1, "momentum": 0.9, "wd": 0.01},
    initializer=Seeded(),
    num_epoch=3,
)
report("accuracy", module.score(mx.io.NDArrayIter(images, labels, 8), "acc")[0][1])

features = mx.mod.Module(net.get_internals()["flatten0_output"], label_names=None)
features.bind([("data", (1, 1, 6, 6))], for_training=False)
features.set_params(*module.get_params())
report("features", features.predict(images[:2]))
