"""The fast path against nested autograd, applied straight to the SymPy statement."""

import math

import numpy as np
import pytest
import sympy as sp
import torch

from pinnarena import MLP, Pinn, Setup
from pinnarena.bench.catalogue import registry
from pinnarena.bench.catalogue.suites import PAPER_CASES
from pinnarena.solvers.arrays import on_host
from pinnarena.solvers.problem.interfaces import levels_of

ACTIVATIONS = {"tanh": torch.tanh, "sigmoid": torch.sigmoid, "relu": torch.relu, "sin": torch.sin}
POINTS = 19  # more than one vector, and the last one short
ONE_CORE = Setup(0)


def arithmetic(expression, values):
    """Torch where a gradient flows, and SciPy's special functions elsewhere."""
    symbols = list(expression.free_symbols)
    if not any(values[symbol].requires_grad for symbol in symbols):
        function = sp.lambdify(symbols, expression, ["scipy", "numpy"], dummify=True)
        return torch.as_tensor(function(*(values[symbol].numpy() for symbol in symbols)), dtype=torch.float64)
    if expression.is_Symbol:
        return values[expression]
    parts = [arithmetic(part, values) for part in expression.args]
    if expression.func in (sp.Add, sp.Mul):
        return sum(parts) if expression.is_Add else math.prod(parts)
    return {sp.Pow: torch.pow, sp.Abs: abs, sp.sin: torch.sin, sp.Min: torch.minimum}[expression.func](*parts)


def oracle(training, points):
    """The loss and its gradient. Of the engine this uses only parsed terms, scale factors and quadrature rules."""
    problem, scaling, model = training.problem, training.residuals.scaling, training.model
    *layers, unknowns = parameters = [
        torch.tensor(p, requires_grad=True) for p in model.split(model.parameters)
    ]
    embedding, adaptive = (
        (model.module.module if problem.interfaces else model.module)[0].inner,
        training.method.network.adaptive,
    )
    slopes = layers.pop() if adaptive else ()

    def network(inputs):
        signal = (inputs - torch.tensor(scaling.centre)) / torch.tensor(scaling.half)
        phases = signal @ embedding.waves
        waves = torch.stack([phases.cos(), phases.sin()], -1).flatten(-2)
        signal = torch.cat([signal[..., embedding.plain], waves], -1)
        for i, (weights, bias) in enumerate(zip(layers[:-2:2], layers[1:-2:2], strict=True)):
            gain = 10 * slopes[i] if len(slopes) else 1
            signal = ACTIVATIONS[training.method.network.activation](gain * (signal @ weights + bias))
        fields, *kinks = (signal @ layers[-2] + layers[-1]).split(len(problem.fields), -1)
        for level, kink in zip(levels_of(problem), kinks, strict=True):
            distance = sp.lambdify(problem.coordinates, level.evalf(17), {"cos": torch.cos})(
                *inputs.unbind(-1)
            )
            fields = fields + abs(distance)[..., None] * kink
        return torch.tensor(scaling.amplitudes[: len(problem.fields)]) * fields

    def evaluate(expression, values, residual, block):
        values = dict(values)
        for symbol in expression.free_symbols & residual.probes.keys():
            probe = residual.probes[symbol]
            at = [low if a is None else a for a, low in zip(probe.arguments, problem.domain.low, strict=True)]
            columns = [evaluate(sp.sympify(a), values, residual, block) for a in at]
            inputs = torch.stack(torch.broadcast_tensors(*columns, values["rows"])[:-1], -1).requires_grad_()
            values[symbol] = network(inputs)[..., probe.field]
            for axis in probe.derivative:
                gradient = torch.autograd.grad(
                    values[symbol].sum(), inputs, create_graph=True, materialize_grads=True
                )
                values[symbol] = gradient[0][..., axis] + 0 * inputs[..., axis]
        for symbol in expression.free_symbols & residual.integrals.keys():
            integral, inner, measure = residual.integrals[symbol], dict(values), 1
            nodes, weights = map(torch.tensor, block.rules[integral.limits])
            for depth, (variable, *ends) in enumerate(reversed(integral.limits)):
                low, high = (evaluate(end, inner, residual, block) for end in ends)
                shape = (-1,) + (1,) * (depth + 1)
                inner[variable] = low + (high - low) * nodes.reshape(shape)
                measure = measure * (high - low) * weights.reshape(shape)
            summands = measure * evaluate(integral.integrand, inner, residual, block)
            values[symbol] = summands.sum(tuple(range(len(integral.limits))))
        return arithmetic(expression, values)

    loss = 0
    for block, rows in zip(training.residuals.blocks, points, strict=True):
        values = dict(zip((*problem.coordinates, *block.region.extras), torch.tensor(rows).T, strict=True))
        values |= {symbol: torch.tensor(v, dtype=torch.float64) for symbol, v in problem.coefficients.items()}
        values |= dict(
            zip(
                problem.unknowns,
                unknowns * torch.tensor(scaling.amplitudes[len(problem.fields) :]),
                strict=True,
            )
        ) | {"rows": torch.zeros(len(rows))}
        for term in (term for term in problem.terms if term.name in block.names):
            residual = evaluate(term.residual.expression, values, term.residual, block)
            loss = (
                loss
                + training.objective.weights[term.name]
                * (scaling.factors[term.name] * residual).square().mean()
            )
    gradients = torch.autograd.grad(loss, parameters, materialize_grads=True)
    return loss.item(), np.concatenate([gradient.numpy().ravel() for gradient in gradients])


def assert_matches_autograd(problem, setup=ONE_CORE, **parts):
    method = Pinn(**{"network": MLP(12, 2), "precision": "float64", "batch": "all"} | parts)
    training = method.start(problem, setup)
    rng = np.random.default_rng(1)
    training.model.parameters += rng.normal(scale=0.2, size=len(training.model.parameters))
    training.objective.weights = {name: rng.uniform(0.5, 2) for name in training.objective.weights}
    points = [rng.permutation(rows)[:POINTS] for rows in training.data.first]
    training.objective.batches = [
        (block, block.bind(rows, problem.coefficients).select())
        for block, rows in zip(training.data.blocks, points, strict=True)
    ]
    assert training.derivatives == "taylor"
    loss, (expected, gradient) = training.objective.evaluate(), oracle(training, points)
    assert loss == pytest.approx(expected, rel=1e-10)
    assert np.linalg.norm(training.model.gradient - gradient) <= 1e-10 * np.linalg.norm(gradient)
    residuals, jacobian = training.objective.residuals(), on_host(training.objective.jacobian())
    assert residuals @ residuals == pytest.approx(expected, rel=1e-10)
    assert np.linalg.norm(2 * residuals @ jacobian - gradient) <= 1e-10 * np.linalg.norm(gradient)


@pytest.mark.parametrize("case", dict.fromkeys([*PAPER_CASES, *registry.cases]))
def test_every_case(case):
    assert_matches_autograd(registry.cases.resolve(case).value.problem)


@pytest.mark.parametrize(
    "case", ["ruin-pareto", "kdv", "cavity", "heat-inverse", "poisson-nd", "poisson-blocks"]
)
def test_unlike_cases_on_every_device(case, device):
    assert_matches_autograd(registry.cases.resolve(case).value.problem, Setup(0, device))


def test_every_kind_of_statement(stated, device):
    assert_matches_autograd(stated.problem, Setup(0, device))


@pytest.mark.parametrize(("name", "threads"), [("unknown_rate", 2), ("unknown_source", 3)])
def test_threads_share_the_points(statements, name, threads):
    network = MLP(12, 2, adaptive=True)
    assert_matches_autograd(statements[name]().problem, Setup(0, threads=threads), network=network)


@pytest.mark.parametrize(
    "parts",
    [{"network": MLP(12, 2, name)} for name in ("sigmoid", "relu", "sin")]
    + [{"scale": False}, {"network": MLP()}, {"network": MLP(130, 2)}, {"network": MLP(1, 1)}],
    ids=str,
)
def test_every_architecture(parts, device):
    assert_matches_autograd(registry.cases.resolve("wave:c2=40").value.problem, Setup(0, device), **parts)


@pytest.mark.parametrize("options", [{"fourier": 6}, {"periodic": 3}, {"adaptive": True}], ids=str)
def test_every_embedding(options, device):
    assert_matches_autograd(
        registry.cases.resolve("kdv").value.problem, Setup(0, device), network=MLP(12, 2, **options)
    )


def test_float32_agrees_with_float64_to_rounding():
    problem = registry.cases.resolve("wave:c2=40").value.problem
    single, double = (Pinn(precision=p).start(problem, Setup(0)) for p in ("float32", "float64"))
    single.advance(0)
    double.advance(0)
    gradient = double.model.gradient
    assert np.linalg.norm(single.model.gradient - gradient) < 1e-5 * np.linalg.norm(gradient)


@pytest.mark.parametrize("name", ["plate", "periodic_system", "memory_and_mass"])
@pytest.mark.parametrize("path", ["taylor", "autograd"])
def test_a_users_module_gets_the_same_gradient(statements, name, path, device):
    problem = statements[name]().problem
    fast = Pinn(MLP(12, 2), precision="float64", batch=32).start(problem, Setup(0))

    def module(inputs, outputs):
        linear = [
            torch.nn.Linear(*size, dtype=torch.float64) for size in ((inputs, 12), (12, 12), (12, outputs))
        ]
        for mine, theirs in zip(linear, fast.model.module[1].layers, strict=True):
            mine.weight.data, mine.bias.data = theirs.weights.data.T.clone(), theirs.bias.data.clone()
        dropout = [torch.nn.Dropout(1e-17)] * (path == "autograd")
        return torch.nn.Sequential(
            linear[0], torch.nn.Tanh(), linear[1], torch.nn.Tanh(), linear[2], *dropout
        )

    slow = Pinn(module, precision="float64", batch=32).start(problem, Setup(0, device))
    fast.advance(0)
    slow.advance(0)
    assert (fast.derivatives, slow.derivatives) == ("taylor", path)
    pairs = zip(fast.model.split(fast.model.gradient), slow.model.split(slow.model.gradient), strict=False)
    for ours, theirs in pairs:
        np.testing.assert_allclose(theirs.T, ours, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize(
    ("case", "streams"), [("wave", 4), ("heat", 3), ("poisson-nd:dim=5", 7), ("convection", 2)]
)
def test_the_linear_part_travels_as_one_stream(case, streams):
    training = Pinn(MLP(12, 2), precision="float64").start(
        registry.cases.resolve(case).value.problem, Setup(0)
    )
    assert [len(site.jet) for site in training.residuals.blocks[0].sites] == [streams]
