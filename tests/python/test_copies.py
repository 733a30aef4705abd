"""Pickling and deep copies of blocks, parameters, stores, optimizers and trainers."""

import copy
import pickle

import pytest

import glueball as gb
from glueball import nn
from models import Net, Scale, batch, bits, train_step, values


@pytest.fixture(params=["pickle", "deepcopy"])
def duplicate(request):
    return copy.deepcopy if request.param == "deepcopy" else lambda x: pickle.loads(pickle.dumps(x))


def triple(block, args, y):
    return 3 * y


class Shifted(nn.Dense):
    def __init__(self, shift):
        super().__init__(3, use_bias=False)
        self.shift = shift
        self.register_forward_hook(self.negate)

    def negate(self, block, args, y):
        return -y

    def forward(self, x):
        return super().forward(x) + self.shift


def test_a_copy_computes_the_same_and_changes_alone(duplicate):
    net, (x, y) = Net(), batch()
    net.hybridize()
    net.head.hybridize(False)
    train_step(net, gb.Trainer(net.collect_params(), gb.optim.SGD(0.1)), x, y)
    before, twin = values(net), duplicate(net)
    assert list(values(twin).items()) == list(before.items())
    assert (repr(twin), twin.hybridized, twin.head.hybridized) == (repr(net), True, False)
    assert bits(twin(x)) == bits(net(x))
    train_step(twin, gb.Trainer(twin.collect_params(), gb.optim.SGD(0.1)), x, y)
    assert values(net) == before != values(twin)


def test_ties_and_shared_children_stay(duplicate):
    net = nn.Block()
    net.a, net.b, net.c, net.d = nn.Dense(2, in_units=2), nn.Dense(2), Scale(), Scale()
    net.again = net.a
    net.b.weight = net.a.weight
    net.d.share_parameters(net.c.collect_params())
    twin = duplicate(net)
    assert twin.again is twin.a
    assert twin.a.weight is twin.b.weight is not net.a.weight
    assert twin.c.factor == twin.d.factor == twin.collect_params()["d.factor"] != net.c.factor
    assert twin.a.bias != twin.b.bias


def test_settings_of_parameters_stay(duplicate):
    net = Net()
    net(batch()[0])
    net.cast("float16")
    net.head.weight.frozen = True
    net.head.bias.grad_req = "add"
    net.head.bias.learning_rate_multiplier = 0.5
    twin = duplicate(net)
    assert values(twin) == values(net)
    assert (twin.head.weight.frozen, twin.head.bias.grad_req) == (True, "add")
    assert twin.head.bias.learning_rate_multiplier == 0.5
    twin.cast("bfloat16")
    assert (twin.body[1].gamma.dtype, twin.body[1].running_var.kind) == ("float32", "state")


def test_a_block_that_never_ran_keeps_its_initializers(duplicate):
    net = Net()
    twin = duplicate(net)
    for block in (net, twin):
        gb.random.seed(5)
        block(batch()[0])
    assert values(twin) == values(net)


def test_copying_draws_no_random_numbers(duplicate):
    def next_weight(action):
        gb.random.seed(1)
        action(nn.Dense(2, in_units=2))
        return bits(nn.Dense(2, in_units=2).weight.data)

    assert next_weight(duplicate) == next_weight(id)


def test_a_subclass_of_a_layer_keeps_its_attributes_and_hooks(duplicate):
    layer = Shifted(5.0)
    layer.weight.set_data(gb.ones((3, 2)))
    twin = duplicate(layer)
    assert (type(twin), twin.bias, twin(gb.ones(2)).tolist()) == (Shifted, None, [-7, -7, -7])


def test_a_traced_block_is_copied_with_its_tie_to_the_original(duplicate):
    net, x = Net(), batch()[0]
    twin, traced = duplicate((net, gb.trace(net, x)))
    assert bits(traced(x)) == bits(net(x))
    assert traced.collect_params()["head.weight"] is twin.head.weight


def test_a_store_and_its_paths_keep_their_ties(duplicate):
    store = gb.ParameterStore()
    w = (store / "a").create("w", (2,), init=gb.init.Constant(3.0))
    (store / "b").share("w", w)
    store.root().create("later", (-1,), init=gb.init.Constant(4.0))
    twin, path = duplicate((store, (store / "b").reuse()))
    assert twin["a.w"] is twin["b.w"] is path.create("w", (2,)) is not w
    twin["later"].complete_shape((1,))
    assert (twin["a.w"].data.tolist(), twin["later"].data.tolist()) == ([3, 3], [4])
    assert not store["later"].initialized


def test_a_copied_trainer_goes_on_as_the_original_does(duplicate):
    net = Net()
    trainer = gb.Trainer(net.collect_params(), gb.optim.Adam(gb.optim.Cosine(0.1, 5), beta1=0.5))
    train_step(net, trainer, *batch())
    twin = duplicate((net, trainer))
    for pair in ((net, trainer), twin):
        gb.random.seed(2)
        train_step(*pair, *batch())
    assert values(twin[0]) == values(net)
    assert repr(twin[1].optimizer) == repr(trainer.optimizer)


def test_the_parts_that_a_layer_made_are_copied_with_it(duplicate):
    layer, x = nn.MultiHeadAttention(4, 2), gb.random.normal((1, 3, 4))
    name, part = next(iter(layer.children().items()))
    plain = layer(x)
    part.register_forward_hook(triple)
    twin_part, twin = duplicate((part, layer))
    assert getattr(twin, name) is twin_part is not part
    assert bits(twin(x)) == bits(layer(x)) != bits(plain)
    with pytest.raises(TypeError, match="cannot be taken out"):
        setattr(twin, name, nn.Dense(4))
