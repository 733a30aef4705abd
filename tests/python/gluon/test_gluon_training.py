"""What the scripts that MXNet recorded leave out: state, subclasses, refusals and its faults."""

import copy
import pickle

import numpy as np
import pytest

import glueball as gb
import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd


def parameter(name="w", value=1.0, **settings):
    made = gluon.Parameter(name, shape=(1,), init=mx.init.Constant(value), **settings)
    made.initialize()
    return made


def give(weight, gradient):
    with autograd.record():
        product = weight.data() * gradient
    product.backward()


def test_a_gradient_is_readable_after_the_step_and_then_stale():
    w = parameter()
    trainer = gluon.Trainer([w, w], "sgd", {"learning_rate": 0.5})
    give(w, 2)
    trainer.step(4)
    assert (w.data().asscalar(), w.grad().asscalar()) == (0.75, 2)
    with pytest.raises(UserWarning, match="gradient of w"):
        trainer.step(4)


@pytest.mark.parametrize(
    "edit", [gluon.Parameter.zero_grad, lambda w: w.grad(mx.cpu()).__imul__(2)]
)
def test_an_edit_leaves_a_gradient_stale_and_a_refused_step_can_be_repeated(edit):
    a, b = parameter("a"), parameter("b")
    trainer = gluon.Trainer([a, b], "sgd", {"learning_rate": 1, "wd": 0.5})
    give(a, 1)
    edit(b)
    with pytest.raises(UserWarning, match="gradient of b"):
        trainer.step(1)
    trainer.step(1, ignore_stale_grad=True)
    assert (a.data().asscalar(), b.data().asscalar()) == (-0.5, 1)


def test_the_same_tensor_from_two_backward_passes_is_fresh_both_times():
    w, head = parameter(), nd.array([0.25])
    trainer = gluon.Trainer([w], "sgd", {"learning_rate": 1})
    for _ in range(2):
        with autograd.record():
            y = w.data() + 1
        y.backward(head)
        trainer.step(1)
    assert w.data().asscalar() == 0.5


def test_added_gradients_outlast_a_step_and_take_edits():
    w = parameter(grad_req="add")
    trainer = gluon.Trainer([w], "sgd", {"learning_rate": 1})
    give(w, 1)
    give(w, 2)
    trainer.allreduce_grads()
    w.grad()[:] *= 2
    trainer.update(1)
    give(w, 1)
    assert (w.data().asscalar(), w.grad().asscalar()) == (-5, 7)


@pytest.mark.parametrize(("multi_precision", "wanted"), [(False, 1), (True, 1 - 2**-10)])
def test_small_steps_add_up_in_a_master_weight(multi_precision, wanted):
    w = parameter(dtype="float16")
    settings = {"learning_rate": 2**-13, "multi_precision": multi_precision}
    trainer = gluon.Trainer([w], "sgd", settings)
    for _ in range(8):
        give(w, 1)
        trainer.step(1)
    assert (w.data().dtype, w.data().asscalar()) == (np.float16, wanted)


def test_saved_states_resume_bit_for_bit(tmp_path):
    def run(trainer, w, gradients):
        for gradient in gradients:
            give(w, gradient)
            trainer.step(1)
        return w.data().asscalar()

    w, path = parameter(lr_mult=3), tmp_path / "adam.states"
    schedule = mx.lr_scheduler.CosineScheduler(8)
    trainer = gluon.Trainer([w], "adam", {"lr_scheduler": schedule})
    twin = parameter(value=run(trainer, w, [1, -2]), lr_mult=3)
    trainer.save_states(path)
    resumed = gluon.Trainer([twin], "adam")
    resumed.load_states(path)
    assert run(resumed, twin, [3, 1]) == run(trainer, w, [3, 1])
    assert list(tmp_path.iterdir()) == [path]
    for contents, cause in ((path.read_bytes()[:-9], "damaged"), (pickle.dumps({}), "of MXNet")):
        path.write_bytes(contents)
        with pytest.raises(gb.errors.FormatError, match=cause):
            resumed.load_states(path)


def test_an_optimizer_of_ones_own_writes_in_place(monkeypatch):
    monkeypatch.setattr(mx.optimizer.Optimizer, "opt_registry", {})

    @mx.optimizer.register
    class Summing(mx.optimizer.Optimizer):
        def create_state(self, index, weight):
            return nd.zeros(weight.shape, weight.context)

        def update(self, index, weight, grad, state):
            self._update_count(index)
            state[:] += grad * self.rescale_grad
            weight[:] -= self._get_lr(index) * state

    w = parameter(lr_mult=0.5)
    trainer = gluon.Trainer([w], "summing", {"learning_rate": 1})
    for _ in range(2):
        give(w, 2)
        trainer.step(2)
    assert (w.data().asscalar(), trainer.optimizer.num_update) == (-0.5, 2)


def test_langevin_noise_has_the_rate_as_its_variance():
    mx.random.seed(0)
    weight = nd.zeros(20000)
    mx.optimizer.get_updater(mx.optimizer.SGLD(learning_rate=0.25))(0, nd.ones(20000), weight)
    assert weight.asnumpy().mean() == pytest.approx(-0.125, abs=0.02)
    assert weight.asnumpy().var() == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: gluon.Trainer([], "sgd", kvstore="dist_sync"), "dist_sync"),
        (lambda: gluon.Trainer([], "sgd", compression_params={"type": "2bit"}), "compression"),
        (lambda: gluon.Trainer([], "ftml"), "ftml"),
        (lambda: gluon.Trainer([], "sgd").step(0), "batch_size"),
        (lambda: mx.optimizer.LAMB(upper_bound=10), "upper_bound"),
        (lambda: mx.optimizer.LARS(clip_gradient=1), "clip_gradient"),
        (lambda: gluon.rnn.LSTM(2, state_clip_max=1), "state_clip"),
        (lambda: gluon.rnn.GRUCell(2).unroll(2, nd.ones((1, 3, 2))), "3 steps"),
        (lambda: mx.metric.create("auc"), "auc"),
    ],
)
def test_refusals_name_their_cause(call, named):
    with pytest.raises(gb.Error, match=named):
        call()


def test_where_mxnet_gives_nan_or_a_wrong_gradient():
    weight = nd.ones(1)
    mx.optimizer.get_updater(mx.optimizer.Adamax())(0, nd.zeros(1), weight)
    assert weight.asscalar() == 1
    assert gluon.loss.PoissonNLLLoss(compute_full=True)(nd.zeros(1), nd.zeros(1)).asscalar() == 1
    logit = nd.zeros((1, 1))
    logit.attach_grad()
    with autograd.record():
        loss = gluon.loss.SigmoidBCELoss()(logit, nd.ones(1))
    loss.backward()
    assert logit.grad.asscalar() == -0.5


def test_a_metric_of_ones_own_joins_a_composite_that_copies():
    class Largest(mx.metric.EvalMetric):
        def update(self, labels, preds):
            self.sum_metric += preds[0].max().asscalar()
            self.num_inst += 1

    metric = mx.metric.create([Largest("largest"), "acc", mx.metric.F1(average="micro")])
    metric.update([nd.array([1, 1])], [nd.array([[0, 3], [2, 1]])])
    figures = dict(copy.deepcopy(metric).get_name_value())
    assert figures == pytest.approx({"largest": 3, "accuracy": 0.5, "f1": 2 / 3})


@pytest.mark.parametrize("kind", ["RNN", "LSTM", "GRU"])
def test_a_recurrent_layer_keeps_its_bits_hybridized_and_exported(kind, tmp_path):
    net = gluon.nn.HybridSequential()
    net.add(getattr(gluon.rnn, kind)(3, 2, layout="NTC", bidirectional=True))
    net.initialize()
    x = nd.arange(24).reshape((2, 3, 4))
    eager = net(x).asnumpy()
    net.hybridize()
    np.testing.assert_array_equal(net(x).asnumpy(), eager)
    graph, weights = net.export(tmp_path / "net")
    imported = gluon.SymbolBlock.imports(graph, ["data"], weights)
    np.testing.assert_array_equal(imported(x).asnumpy(), eager)


def test_zoneout_keeps_old_state_only_in_training():
    mx.random.seed(0)
    cell = gluon.rnn.ZoneoutCell(gluon.rnn.RNNCell(400), zoneout_states=0.25)
    cell.initialize()
    x, old = nd.ones((2, 3)), [nd.full((2, 400), 7)]
    with autograd.train_mode():
        assert (cell(x, old)[1][0] == 7).mean().asscalar() == pytest.approx(0.25, abs=0.05)
    assert (cell(x, old)[1][0] == 7).sum().asscalar() == 0


def test_variational_dropout_has_one_mask_for_a_sequence():
    mx.random.seed(0)
    cell = gluon.contrib.rnn.VariationalDropoutCell(gluon.rnn.DropoutCell(0), drop_inputs=0.5)
    with autograd.train_mode():
        first, second = (cell.unroll(2, nd.ones((1, 2, 64)))[0].asnumpy()[0] for _ in range(2))
    assert set(first[0]) == {0, 2}
    assert first[0].tolist() == first[1].tolist() != second[0].tolist()


def test_a_projected_layer_with_lengths_agrees_with_its_cell():
    layer = gluon.rnn.LSTM(5, projection_size=2, use_sequence_length=True, prefix="a_")
    cell = gluon.contrib.rnn.LSTMPCell(5, 2, input_size=4)
    x, lengths = nd.arange(24).reshape((3, 2, 4)).sin(), nd.array([3, 1])
    layer.initialize(mx.init.Uniform(1))
    outputs, state = layer(x, layer.begin_state(2), lengths)
    cell.load_dict({name.removeprefix("a_l0_"): p.data() for name, p in layer.params.items()})
    wanted, last = cell.unroll(3, x, layout="TNC", valid_length=lengths)
    for ours, theirs in zip((outputs, state[0][0], state[1][0]), (wanted, *last), strict=True):
        np.testing.assert_allclose(ours.asnumpy(), theirs.asnumpy(), atol=1e-6)


@mx.util.use_np
def test_numpy_arrays_go_through_a_layer_a_loss_and_a_step():
    layer = gluon.rnn.LSTM(2, layout="NTC")
    layer.initialize()
    trainer, x = gluon.Trainer(layer.collect_params(), "adam"), mx.np.ones((3, 4, 5))
    losses = []
    for _ in range(2):
        with autograd.record():
            outputs, state = layer(x, layer.begin_state(3))
            losses.append(gluon.loss.SoftmaxCELoss()(outputs, mx.np.zeros((3, 4))))
        losses[-1].backward()
        trainer.step(3)
    assert all(isinstance(array, mx.np.ndarray) for array in (outputs, *state, *losses))
    assert float(losses[1].sum()) < float(losses[0].sum())


def test_an_update_of_ones_own_applies_a_native_rule():
    rule = gb.optim.RMSProp(rho=0.75, epsilon=5, epsilon_in_root=True)
    update = gb.optim.Update(gb.asarray([1.0]), gb.asarray([4.0]), learning_rate=0.75)
    assert (rule.apply(update).item(), update["mean_square"].item()) == (0, 4)
    with pytest.raises(ValueError, match="at least 1"):
        gb.optim.Update(update.weight, update.gradient, 1, updates=0)
