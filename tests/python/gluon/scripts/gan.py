"""A GAN for two domains, whose generators share a layer and whose critics share a head."""

import mxnet as mx
from _shared import Seeded, report, uniform
from mxnet import autograd, gluon, nd
from mxnet.gluon import nn


def generator(twin=None):
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(nn.Dense(24, use_bias=False, params=twin and twin[0].params))
        net.add(nn.BatchNorm(), nn.Activation("relu"))
        net.add(nn.Dense(64, "tanh"), nn.HybridLambda(lambda F, x: x.reshape((0, 1, 8, 8))))
    return net


def critic(twin=None):
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(nn.Conv2D(6, 4, 2, 1), nn.LeakyReLU(0.2))
        net.add(nn.Dense(1, params=twin and twin[2].params))
    return net


def pair(make):
    first = make()
    second = make(first)
    params = first.collect_params()
    params.update(second.collect_params())
    params.initialize(Seeded())
    return (first, second), gluon.Trainer(params, "adam", {"learning_rate": 0.003, "beta1": 0.5})


generators, generator_trainer = pair(generator)
critics, critic_trainer = pair(critic)
criterion = gluon.loss.SigmoidBinaryCrossEntropyLoss()
real, fake = nd.ones((8,)), nd.zeros((8,))
agreement = mx.metric.CustomMetric(lambda label, logit: ((logit.ravel() > 0) == label).mean())

for step in range(20):
    noise, images = uniform(8, 5), uniform(8, 1, 8, 8, low=0)
    with autograd.record():
        made = [net(noise) for net in generators]
        critic_loss = sum(
            criterion(net(truth), real) + criterion(net(forgery.detach()), fake)
            for net, truth, forgery in zip(critics, (images, -images), made, strict=True)
        )
        critic_loss.backward()
    critic_trainer.step(8)
    with autograd.record():
        verdicts = [net(forgery) for net, forgery in zip(critics, made, strict=True)]
        generator_loss = sum(criterion(verdict, real) for verdict in verdicts)
        generator_loss.backward()
    generator_trainer.step(8)
    agreement.update([fake, fake], verdicts)
    report(f"step {step}", critic_loss.mean(), generator_loss.mean())
report(*agreement.get())
