"""An LSTM language model with tied weights, clipped gradients and a detached state."""

import mxnet as mx
from _shared import Seeded, report
from mxnet import autograd, gluon
from mxnet.gluon import nn, rnn

TEXT = "the state goes on from batch to batch and the gradient stops between them " * 7
LETTERS = sorted(set(TEXT))
BATCH, STEPS, WIDTH = 4, 6, 16


class Model(gluon.Block):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        with self.name_scope():
            self.encoder = nn.Embedding(len(LETTERS), WIDTH)
            self.lstm = rnn.LSTM(WIDTH, num_layers=2)
            self.decoder = nn.Dense(len(LETTERS), in_units=WIDTH, params=self.encoder.params)

    def forward(self, inputs, state):
        outputs, state = self.lstm(self.encoder(inputs), state)
        return self.decoder(outputs.reshape((-1, WIDTH))), state


tokens = mx.nd.array([LETTERS.index(letter) for letter in TEXT[: len(TEXT) // BATCH * BATCH]])
tokens = tokens.reshape((BATCH, -1)).T
model = Model()
model.initialize(Seeded())
trainer = gluon.Trainer(model.collect_params(), "sgd", {"learning_rate": 2.0})
criterion = gluon.loss.SoftmaxCELoss()
state = model.lstm.begin_state(func=mx.nd.zeros, batch_size=BATCH, ctx=mx.cpu())

for step in range(20):
    at = step * STEPS
    inputs, targets = tokens[at : at + STEPS], tokens[at + 1 : at + STEPS + 1].reshape((-1,))
    state = [part.detach() for part in state]
    with autograd.record():
        scores, state = model(inputs, state)
        loss = criterion(scores, targets).mean()
    loss.backward()
    norm = gluon.utils.clip_global_norm([p.grad() for p in model.collect_params().values()], 0.25)
    trainer.step(1)
    report(f"step {step}", loss, norm)
    if step == 12:
        trainer.set_learning_rate(trainer.learning_rate / 4)
