"""A CNN with BatchNorm, under momentum, decay and a schedule."""

import mxnet as mx
from _shared import Seeded, classes, report, uniform
from mxnet import autograd, gluon
from mxnet.gluon import nn

net = nn.HybridSequential()
with net.name_scope():
    for channels in (6, 12):
        net.add(nn.Conv2D(channels, 3, padding=1), nn.BatchNorm())
        net.add(nn.Activation("relu"), nn.MaxPool2D())
    net.add(nn.Flatten(), nn.Dense(16, activation="relu"), nn.Dense(4))
net.initialize(Seeded(), ctx=mx.cpu())
net.hybridize()
net.collect_params(".*beta|.*gamma|.*bias").setattr("wd_mult", 0.0)

schedule = mx.lr_scheduler.MultiFactorScheduler([8, 14], factor=0.5, base_lr=0.03)
settings = {"learning_rate": 0.03, "momentum": 0.9, "wd": 1e-2, "lr_scheduler": schedule}
trainer = gluon.Trainer(net.collect_params(), "sgd", settings)
criterion = gluon.loss.SoftmaxCrossEntropyLoss()
batches = [(uniform(8, 3, 8, 8), classes(4, 8)) for _ in range(4)]

for epoch in range(5):
    accuracy, losses = mx.metric.Accuracy(), []
    for images, labels in batches:
        with autograd.record():
            scores = net(images)
            loss = criterion(scores, labels)
        loss.backward()
        trainer.step(images.shape[0])
        accuracy.update([labels], [scores])
        losses.append(loss.mean().asscalar())
    report(f"epoch {epoch}", losses, accuracy.get()[1], trainer.learning_rate)
report("with running statistics", criterion(net(images), labels))
