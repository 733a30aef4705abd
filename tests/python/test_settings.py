"""The arguments of a built-in class can be read, and assigning one is never ignored."""

import copy

import pytest

import glueball as gb
from glueball import nn

SETTINGS = [
    (lambda: nn.Dropout(0.5), "rate", 0.5),
    (lambda: nn.BatchNorm(momentum=0.25), "momentum", 0.25),
    (lambda: nn.Dense(3), "units", 3),
    (lambda: nn.Conv2D(4, (3, 5)), "kernel_size", (3, 5)),
    (lambda: nn.Concatenate(axis=1), "axis", 1),
    (lambda: gb.loss.SoftmaxCrossEntropy(axis=1), "axis", 1),
    (lambda: gb.optim.SGD(momentum=0.75), "momentum", 0.75),
    (lambda: gb.optim.Adam(weight_decay=0.5), "weight_decay", 0.5),
    (lambda: gb.optim.Cosine(0.5, 10), "steps", 10),
    (lambda: gb.init.Constant(2.0), "value", 2.0),
]


@pytest.mark.parametrize(("make", "name", "value"), SETTINGS)
def test_a_setting_can_be_read_but_not_assigned(make, name, value):
    for built in (make(), copy.deepcopy(make())):
        with pytest.raises(AttributeError, match=f"build another with {name}="):
            setattr(built, name, 0)
        assert getattr(built, name) == value


def test_an_unknown_attribute_of_a_built_in_class_is_refused():
    sgd = gb.optim.SGD()
    with pytest.raises(AttributeError, match=r"SGD\.lr: .* can be assigned is learning_rate"):
        sgd.lr = 1
    with pytest.raises(AttributeError, match=r"Dropout\.p: .* define a subclass"):
        nn.Dropout(0.5).p = 0
    assert not hasattr(sgd, "lr")
    sgd.learning_rate = 0.5
    assert sgd.learning_rate == 0.5


def test_a_subclass_has_attributes_of_its_own_and_may_note_a_setting():
    class Noted(nn.Conv1D):
        def __init__(self):
            super().__init__(2, 3)
            self.kernel_size, self.stride, self.note = 3, None, "mine"

        @property
        def broken(self):
            return self.missing

    layer = Noted()
    assert (layer.note, layer.channels, layer.kernel_size) == ("mine", 2, 3)
    with pytest.raises(AttributeError, match="fixed once"):
        layer.kernel_size = 5
    with pytest.raises(AttributeError, match="missing"):
        _ = layer.broken


def test_every_built_in_class_names_an_unknown_keyword():
    with pytest.raises(TypeError, match=r"^Dense: .* 'activation'; it takes units, .*use_bias"):
        nn.Dense(10, activation="relu")
    for module in (nn, gb.loss, gb.optim, gb.init):
        for cls in vars(module).values():
            if isinstance(cls, type) and hasattr(cls.__init__, "__nb_signature__"):
                with pytest.raises(TypeError, match=f"^{cls.__name__}: it has no argument 'lr'"):
                    cls(lr=1)


def test_a_known_keyword_keeps_its_own_error():
    with pytest.raises(TypeError, match="an initialiser is an object"):
        nn.Dense(1, weight_init="xavier")
