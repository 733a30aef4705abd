"""Gluon's parameters, their dictionaries and their files."""

import copy
import pickle
import threading

import numpy as np
import pytest

import glueball.mxnet as mx
from glueball.mxnet import autograd, gluon, nd
from glueball.mxnet.gluon import nn


def values(array):
    return array.asnumpy().tolist()


def weight(**options):
    parameter = gluon.Parameter("weight", shape=(2,), **options)
    parameter.initialize(mx.init.Constant(2))
    return parameter


def backward_of_square(parameter):
    with autograd.record():
        loss = parameter.data() ** 2
    loss.backward()


def two_layers(units=3, fill=1, **options):
    net = nn.HybridSequential(**options)
    with net.name_scope():
        net.add(nn.Dense(2, in_units=2), nn.Dense(units, in_units=2))
    net.initialize(mx.init.Constant(fill))
    return net


def test_data_and_grad_follow_the_parameter_and_write_to_it():
    parameter = weight()
    data, grad = parameter.data(), parameter.grad()
    assert values(grad) == [0, 0]
    data[0] = 3
    backward_of_square(parameter)
    assert values(grad) == values(data.grad) == [6, 4]
    grad *= 0.5
    data[:] -= parameter.grad()
    assert values(parameter.data()) == [0, 0]
    parameter.set_data(np.array([7, 8]))
    assert values(data) == [7, 8]


def test_gradients_add_until_they_are_zeroed():
    parameter = weight(grad_req="add")
    backward_of_square(parameter)
    backward_of_square(parameter)
    assert values(parameter.grad()) == [8, 8]
    parameter.zero_grad()
    assert values(parameter.grad()) == [0, 0]
    parameter.grad_req = "null"
    with pytest.raises(RuntimeError, match="weight has no gradient"):
        parameter.grad()


def test_state_and_constants_never_become_trainable():
    params = gluon.ParameterDict()
    params.get("mean", shape=1, differentiable=False)
    table = params.get_constant("table", [1, 2])
    params.initialize(mx.init.Zero())
    params.setattr("grad_req", "add")
    assert [parameter.grad_req for parameter in params.values()] == ["null", "null"]
    assert values(table.data()) == [1, 2]
    with pytest.raises(AssertionError, match="not a constant of this value"):
        params.get_constant("table", [1, 3])


def test_a_value_waits_for_its_shape():
    layer = nn.Dense(3)
    with pytest.raises(RuntimeError, match="has not been initialized"):
        layer.weight.data()
    layer.initialize(mx.init.One())
    with pytest.raises(gluon.DeferredInitializationError, match="waits for the first input"):
        layer.weight.data()
    assert values(layer(nd.ones((1, 4)))) == [[4, 4, 4]]
    with pytest.raises(AssertionError, match=r"is \(3, 4\), so it cannot be \(3, 5\)"):
        layer.weight.set_data(nd.ones((3, 5)))


def test_threads_that_race_through_the_first_call_agree():
    layer = nn.Dense(3)
    layer.initialize()
    layer.hybridize()
    results = []
    threads = [
        threading.Thread(target=lambda: results.append(values(layer(nd.ones((1, 1))))))
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [values(layer.weight.data().T)] * 4


def test_initializing_again_needs_force():
    parameter = weight()
    with pytest.warns(UserWarning, match="already initialized"):
        parameter.initialize(mx.init.One())
    assert values(parameter.data()) == [2, 2]
    parameter.initialize(mx.init.One(), force_reinit=True)
    assert values(parameter.data()) == [1, 1]


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32])
def test_cast_keeps_the_value_and_the_settings(dtype):
    parameter = weight(lr_mult=0.5)
    parameter.cast(dtype)
    assert parameter.dtype == parameter.data().dtype == dtype
    assert (values(parameter.data()), parameter.lr_mult) == ([2, 2], 0.5)


def test_get_merges_shapes_and_refuses_other_settings():
    params = gluon.ParameterDict("net_")
    first = params.get("w", shape=(2, 0))
    assert gluon.ParameterDict("net_", params).get("w", shape=(0, 3), dtype="float32") is first
    assert first.shape == (2, 3)
    with pytest.raises(AssertionError, match="net_w exists with dtype"):
        params.get("w", dtype="float64")


def test_training_on_several_contexts_is_refused():
    parameter = weight()
    parameter.reset_ctx([mx.cpu(0), mx.cpu(1)])
    assert len(parameter.list_data()) == 2
    with pytest.raises(mx.MXNetError, match="Training weight on"):
        backward_of_square(parameter)


@pytest.mark.parametrize("save", ["save_parameters", "save_params"])
def test_a_second_instance_loads_the_file_of_the_first(tmp_path, save):
    getattr(two_layers(fill=5), save)(tmp_path / "net.params")
    net = two_layers()
    net.load_parameters(tmp_path / "net.params")
    assert values(net[1].weight.data()) == [[5, 5]] * 3


def test_a_load_that_fails_changes_nothing(tmp_path):
    file = tmp_path / "net.params"
    two_layers(fill=5).save_parameters(file)
    wider, longer, cast = two_layers(units=4), two_layers(), two_layers()
    longer.add(nn.Dense(1))
    cast[1].cast("float64")
    shorter = two_layers()[:1]
    for net, cause in [
        (wider, r"1\.weight: the saved shape is \(3, 2\)"),
        (longer, r"missing '2\.weight'"),
        (cast, "saved dtype is float32"),
        (shorter, r"lacks '1\.weight'"),
    ]:
        with pytest.raises(mx.MXNetError, match=cause):
            net.load_parameters(file)
        assert values(net[0].weight.data()) == [[1, 1]] * 2


def test_a_lenient_load_must_match_something(tmp_path):
    two_layers(prefix="a_").collect_params().save(tmp_path / "net.params")
    with pytest.raises(mx.MXNetError, match="none of its names"):
        two_layers(prefix="b_").collect_params().load(
            tmp_path / "net.params", allow_missing=True, ignore_extra=True
        )


@pytest.mark.parametrize(("source", "dtype"), [("current", np.float64), ("saved", np.float32)])
def test_a_load_casts_when_asked(tmp_path, source, dtype):
    net = two_layers()
    net.save_parameters(tmp_path / "net.params")
    net.cast("float64")
    net.load_parameters(tmp_path / "net.params", cast_dtype=True, dtype_source=source)
    assert net[0].weight.data().dtype == dtype


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_keeps_its_ties_and_trains_by_itself(clone):
    net = nn.HybridSequential()
    net.add(nn.Dense(1, use_bias=False))
    net.add(nn.Dense(1, use_bias=False, params=net[0].params))
    net.initialize(mx.init.Constant(2))
    waiting = clone(net)
    net(nd.ones((1, 1)))
    twin = clone(net)
    twin[0].weight.data()[:] = 3
    with autograd.record():
        output = twin(nd.ones((1, 1)))
    output.backward()
    assert (values(output), values(twin[1].weight.grad())) == ([[9]], [[6]])
    assert values(net(nd.ones((1, 1)))) == values(waiting(nd.ones((1, 1)))) == [[4]]
