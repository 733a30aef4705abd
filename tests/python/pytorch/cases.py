"""The kinds of case.

Each has `expected(torch)` and `actual(gb, dtype, hybridized)`, which give arrays by name.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pytorch.inputs import Uniform, draw, in_dtype


def leaves(tree):
    """The tensors in nested lists and tuples, depth first."""
    if isinstance(tree, list | tuple):
        return [leaf for item in tree for leaf in leaves(item)]
    return [tree]


def call_module(torch, module, parameters, *args, **kwargs):
    """Calls a `torch.nn.Module` with `parameters`, under PyTorch's names, in place of its own."""
    return torch.func.functional_call(module.double(), parameters, args, kwargs, strict=True)


@dataclass
class BlockCase:
    """A layer or a loss: its outputs, its gradients, and its state after one call.

    Attributes:
        glueball: `(gb) -> block`. The block is cast, and then given `parameters` and `state`.
        pytorch: `(torch, p, *inputs) -> tensors`, where `p` holds the parameters and the state
            under Glueball's names. It leaves the next state in `p`.
        inputs: A shape, `Uniform`, `Integers` or `Fixed` for each. The first two get gradients.
        parameters: The same for all of the block's weights, by name.
        state: The same for its running statistics.
        call: `(block, *inputs) -> tensors`, for a block that takes keywords or nested arguments.
        train: Whether the block runs in train mode.
    """

    name: str
    glueball: Callable
    pytorch: Callable
    inputs: list
    parameters: dict = field(default_factory=dict)
    state: dict = field(default_factory=dict)
    call: Callable = lambda block, *inputs: block(*inputs)
    train: bool = False

    def arrays(self, dtype):
        """The inputs as a list, and the parameters and the state by name."""
        inputs = [draw(spec, self.name, f"input {i}") for i, spec in enumerate(self.inputs)]
        named = {**self.parameters, **self.state}
        return (
            [in_dtype(array, dtype) for array in inputs],
            {name: in_dtype(draw(spec, self.name, name), dtype) for name, spec in named.items()},
        )

    def differentiated(self, inputs):
        """Those of `inputs` that get a gradient, by the name of that."""
        return {
            f"gradient of input {i}": inputs[i]
            for i, spec in enumerate(self.inputs)
            if isinstance(spec, tuple | Uniform)
        }

    def head_gradient(self, output, name):
        # Ones would hide every error that a normalisation or a rearrangement sums away.
        return draw(tuple(map(int, output.shape)), self.name, name)

    def expected(self, torch):
        inputs, named = self.arrays("float64")
        inputs = [torch.tensor(array) for array in inputs]
        named = {name: torch.tensor(array) for name, array in named.items()}
        variables = self.differentiated(inputs)
        variables |= {f"gradient of {name}": named[name] for name in self.parameters}
        for variable in variables.values():
            variable.requires_grad_()
        outputs = leaves(self.pytorch(torch, named, *inputs))
        results = {f"output {i}": output for i, output in enumerate(outputs)}
        heads = [torch.tensor(self.head_gradient(y, name)) for name, y in results.items()]
        torch.autograd.backward(outputs, heads)
        results |= {name: variable.grad for name, variable in variables.items()}
        results |= {name: named[name] for name in self.state}
        return {name: result.detach().numpy() for name, result in results.items()}

    def build(self, gb, dtype):
        """The Glueball block with its parameters set, and its inputs."""
        inputs, named = self.arrays(dtype)
        block = self.glueball(gb)
        block.cast(dtype)
        params = block.collect_params()
        assert sorted(params.names()) == sorted(named)
        for name, array in named.items():
            params[name].set_data(gb.asarray(array))
        return block, [gb.asarray(array) for array in inputs]

    def run(self, gb, forward, params, inputs, dtype):
        """The results of one call of `forward`, and of the backward pass from it."""
        variables = self.differentiated(inputs)
        for variable in variables.values():
            variable.attach_grad()
        with gb.autograd.record(train_mode=self.train):
            outputs = leaves(forward(*inputs))
            results = {f"output {i}": output for i, output in enumerate(outputs)}
            total = sum(
                gb.sum(y * gb.asarray(self.head_gradient(y, name).astype(dtype)))
                for name, y in results.items()
            )
        total.backward()
        results |= {name: variable.grad for name, variable in variables.items()}
        results |= {f"gradient of {name}": params[name].grad for name in self.parameters}
        results |= {name: params[name].data for name in self.state}
        return {name: result.numpy() for name, result in results.items()}

    def actual(self, gb, dtype, hybridized):
        block, inputs = self.build(gb, dtype)
        block.hybridize(hybridized)
        return self.run(gb, partial(self.call, block), block.collect_params(), inputs, dtype)

    def imported(self, gb, dtype, path):
        """The same as `actual`, from the block once it has been through a file."""
        block, inputs = self.build(gb, dtype)
        model = gb.nn.Lambda(partial(self.call, block))
        model.block = block
        model.export(path, *inputs)
        model = gb.nn.SymbolBlock.imports(path)
        return self.run(gb, model, (model.params / "block").store(), inputs, dtype)


@dataclass
class OptimizerCase:
    """The weights after some steps on seeded gradients. A large learning rate shows errors best.

    Attributes:
        glueball: `(gb) -> optimizer`.
        pytorch: `(torch, weights) -> optimizer`, or anything else that has a `step()`.
    """

    name: str
    glueball: Callable
    pytorch: Callable
    parameters: dict = field(default_factory=lambda: {"weight": (3, 4), "bias": (3,)})
    steps: int = 6

    def weights(self):
        return {name: draw(spec, self.name, name) for name, spec in self.parameters.items()}

    def gradients(self):
        """For each step, the gradients by name."""
        shapes = {name: array.shape for name, array in self.weights().items()}
        for step in range(self.steps):
            yield {name: draw(shape, self.name, name, str(step)) for name, shape in shapes.items()}

    def expected(self, torch):
        weights = {name: torch.tensor(w, requires_grad=True) for name, w in self.weights().items()}
        optimizer = self.pytorch(torch, list(weights.values()))
        for gradients in self.gradients():
            for name, gradient in gradients.items():
                weights[name].grad = torch.tensor(gradient)
            optimizer.step()
        return {name: weight.detach().numpy() for name, weight in weights.items()}

    def actual(self, gb, dtype, hybridized):
        store = gb.ParameterStore()
        weights = {}
        for name, array in self.weights().items():
            weights[name] = (store / "layer").create(name, array.shape, dtype=dtype)
            weights[name].set_data(gb.asarray(array.astype(dtype)))
        trainer = gb.Trainer(store, self.glueball(gb))

        def step(gradients):
            with gb.autograd.record():
                total = sum(
                    gb.sum(weights[name].data * gb.asarray(gradient.astype(dtype)))
                    for name, gradient in gradients.items()
                )
            total.backward()
            trainer.step(batch_size=1)

        for gradients in self.gradients():
            (gb.hybridize(step) if hybridized else step)(gradients)
        return {name: weight.data.numpy() for name, weight in weights.items()}


@dataclass
class ScheduleCase:
    """The learning rate at each of `steps` steps.

    Attributes:
        glueball: `(gb) -> schedule`, a function of the step.
        pytorch: `(torch, optimizer) -> scheduler`, for an optimizer that has `learning_rate`.
    """

    name: str
    glueball: Callable
    pytorch: Callable
    learning_rate: float = 1.0
    steps: int = 20

    def expected(self, torch):
        optimizer = torch.optim.SGD([torch.zeros(1)], lr=self.learning_rate)
        scheduler = self.pytorch(torch, optimizer)
        rates = []
        for _ in range(self.steps):
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            scheduler.step()
        return {"learning rate": np.array(rates)}

    def actual(self, gb, dtype, hybridized):
        schedule = self.glueball(gb)
        return {"learning rate": np.array([schedule(step) for step in range(self.steps)], dtype)}
