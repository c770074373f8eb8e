import math

import pytest
import torch

from runner import RunnerError
from runner.train import LBFGS, Backtracking, Clamp, FixedStep, MaxStep, Momentum, Wolfe, minimize
from tests.train.descent.support import bowl, vector
from tests.train.devices import DEVICES


def test_a_model_with_frozen_unused_shared_and_transposed_parameters():
    weight = torch.zeros(3, 2).T.requires_grad_()
    bias, unused, frozen = vector(0), vector(4), torch.ones(1)
    wanted = torch.arange(6.0).view(2, 3)
    with torch.no_grad():
        minimize(
            lambda: (weight - wanted).square().sum() + (bias - frozen).square().sum(),
            iter([weight, bias, unused, frozen, weight]),
        )
    torch.testing.assert_close(weight, wanted)
    assert (bias.item(), unused.item(), frozen.item()) == (pytest.approx(1), 4, 1)
    assert weight.grad is None


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.complex64])
def test_parameters_keep_their_dtype(dtype):
    wanted = torch.tensor([1 + 2j, -3j] if dtype.is_complex else [1.5, -3], dtype=dtype)
    x = torch.zeros(2, dtype=dtype, requires_grad=True)
    objective = lambda: ((x - wanted).abs().square() * torch.tensor([1, 5])).sum()  # noqa: E731
    assert minimize(objective, x).value == objective().item()
    torch.testing.assert_close(x, wanted)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_parameters_on_a_gpu():
    x = torch.zeros(3, device="cuda", requires_grad=True)
    minimize(lambda: bowl(x.cpu()), x, region=Clamp(0, 2.5))
    assert x.tolist() == pytest.approx([1, 2, 2.5], abs=1e-2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: {"objective": bowl(x)}, "objective must be something like lambda"),
        (lambda x: {"objective": lambda: bowl(x).item()}, "must return a tensor, not float"),
        (lambda x: {"objective": lambda: x * x}, r"shape \(2,\): reduce it"),
        (lambda x: {"objective": lambda: bowl(x).detach()}, "doesn't depend on the parameters"),
        (lambda x: {"objective": lambda: bowl(vector(0))}, "doesn't depend on the parameters"),
        (lambda x: {"parameters": []}, "no parameters"),
        (lambda x: {"parameters": x.detach()}, "requires_grad_"),
        (lambda x: {"parameters": 2 * x}, "computed from another tensor"),
        (lambda x: {"parameters": torch.nn.Linear(1, 1)}, "not Linear"),
        (lambda x: {"direction": LBFGS}, r"pass an instance, LBFGS\("),
        (lambda x: {"direction": LBFGS(0)}, "history"),
        (lambda x: {"direction": Momentum(1)}, "beta"),
        (lambda x: {"direction": lambda point: point.gradient[:1]}, "2 elements"),
        (lambda x: {"search": "wolfe"}, "not a str"),
        (lambda x: {"search": Wolfe(decrease=0.95)}, "decrease < curvature"),
        (lambda x: {"search": Backtracking(decrease=0)}, "0 < decrease"),
        (lambda x: {"search": FixedStep(-1)}, "above 0"),
        (lambda x: {"search": lambda path: 0.1}, "not 0.1"),
        (lambda x: {"region": (0, 1)}, r"like Clamp\(0, 1\)"),
        (lambda x: {"region": Clamp(1, 0)}, r"Clamp\(1, 0\) leaves no room"),
        (lambda x: {"region": Clamp(torch.zeros(3))}, "must broadcast"),
        (lambda x: {"region": MaxStep(0)}, "above 0"),
        (lambda x: {"region": lambda x: None}, "must return a tensor"),
        (lambda x: {"max_iterations": -1}, "max_iterations must be a whole number of at least 0"),
        (lambda x: {"tolerance": math.nan}, "tolerance"),
        (lambda x: {"timeout": "5"}, "timeout"),
        (lambda x: {"target": math.nan}, "target"),
        (lambda x: {"snapshot": x}, "lambda: canvas"),
        (lambda x: {"snapshot_every": 0}, "snapshot_every"),
        (lambda x: {"monitor": lambda event: "halt"}, "not 'halt'"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    x = vector(5, 5)
    with pytest.raises(RunnerError, match=message):
        minimize(**{"objective": lambda: bowl(x), "parameters": x, **call(x)})


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_inside_autocast_it_descends_as_with_autocast_in_the_objective(device, dtype):
    inputs = torch.randn(50, 3, generator=torch.Generator().manual_seed(0)).to(device)

    def outcome(*, enclosed):
        weight = torch.zeros(3, 1, device=device, requires_grad=True)

        def loss():
            return (inputs @ weight - inputs.sum(1, keepdim=True)).square().mean()

        with torch.autocast(device, dtype, enabled=enclosed):
            return minimize(loss if enclosed else torch.autocast(device, dtype)(loss), weight)

    result = outcome(enclosed=True)
    assert result.value < 1e-3
    assert result == outcome(enclosed=False)
