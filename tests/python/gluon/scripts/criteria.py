"""Each loss with its gradient, and each metric."""

import mxnet as mx
from _shared import classes, report, uniform
from mxnet import autograd, nd
from mxnet.gluon import loss

x, y, shares = uniform(3, 4) * 2, uniform(3, 4), uniform(3, 4, low=0.1, high=0.9)
bits, weight, labels = classes(2, 3, 4), uniform(3, 1, low=0), classes(4, 3)
padded, lengths = nd.array([[1, 0, -1], [2, 2, 1]]), nd.array([4, 5])
LOSSES = [
    (loss.L2Loss(weight=3), x, y.reshape(-1), weight),
    (loss.L1Loss(batch_axis=1), x, y),
    (loss.L1Loss(), x[0], y[0]),
    (loss.HuberLoss(rho=0.7), x, y, weight),
    (loss.HingeLoss(margin=0.5), x, 2 * bits - 1),
    (loss.SquaredHingeLoss(), x, 2 * bits - 1),
    (loss.LogisticLoss(), x, 2 * bits - 1),
    (loss.LogisticLoss(label_format="binary"), x, bits),
    (loss.SigmoidBCELoss(), x * 50, shares),
    (loss.SigmoidBCELoss(), x, shares, weight, uniform(1, 4, low=0)),
    (loss.SigmoidBCELoss(from_sigmoid=True), shares, bits, None, uniform(1, 4, low=0)),
    (loss.SoftmaxCELoss(weight=2), x, labels, weight),
    (loss.SoftmaxCELoss(axis=1), uniform(2, 3, 2), classes(3, 2, 2)),
    (loss.SoftmaxCELoss(sparse_label=False, from_logits=True), x, shares),
    (loss.KLDivLoss(from_logits=False), x, shares),
    (loss.TripletLoss(margin=2), x, y, shares),
    (loss.PoissonNLLLoss(), x, shares * 4, weight),
    (loss.PoissonNLLLoss(from_logits=False), shares, bits),
    (loss.CosineEmbeddingLoss(margin=-0.5), x, y, nd.array([1, -1, -1])),
    (loss.SDMLLoss(), shares, y),
    (loss.CTCLoss(), uniform(2, 5, 4), padded),
    (loss.CTCLoss("TNC", "TN"), uniform(5, 2, 4), padded.T, lengths, nd.array([1, 2])),
]
for criterion, prediction, *rest in LOSSES:
    prediction = prediction.copy()
    prediction.attach_grad()
    with autograd.record():
        value = criterion(prediction, *rest)
    value.backward()
    report(f"{criterion.name} {value.shape}", value, prediction.grad.reshape(-1)[:6])

# MXNet cannot record this one.
report("Stirling", loss.PoissonNLLLoss(compute_full=True)(x, shares * 4))

scores = [(classes(4, n), uniform(n, 4).softmax()) for n in (9, 5, 12)]
binary = [(classes(2, n), uniform(n, 2)) for n in (9, 7, 12)]
reals = [(uniform(n), uniform(n)) for n in (9, 5, 12)]
METRICS = [
    *((name, {}, scores) for name in ("acc", "ce", "nll_loss", "pcc", "loss")),
    ("top_k_acc", {"top_k": 2}, [(label - 1, score) for label, score in scores]),
    ("perplexity", {"ignore_label": 0}, scores),
    *((name, {}, binary) for name in ("f1", "mcc")),
    *((name, {"average": "micro"}, binary) for name in ("f1", "mcc")),
    *((name, {}, reals) for name in ("mae", "mse", "rmse", "pearsonr")),
]
for name, settings, batches in METRICS:
    metric = mx.metric.create([name], **settings)
    for index, (label, prediction) in enumerate(batches):
        if index == 1:
            metric.reset_local()
        metric.update([label], [prediction])
    report(metric.get()[0], metric.get()[1], metric.get_global()[1])
metric = mx.metric.PearsonCorrelation(average="micro")
for batch in reals:
    metric.update(*batch)
report(*metric.get())
