import pytest
import torch
from torch import nn

from runner import RunnerError
from runner.train import fit
from tests.train.devices import DEVICES
from tests.train.epochs.toy import network, samples, train, weights

pytestmark = pytest.mark.parametrize("device", DEVICES)
HALVES = [torch.bfloat16, torch.float16]


def single(device, **options):
    return network(**options).to(device, torch.float32)


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("enclosed", [False, True])
def test_mixed_precision_gives_the_weights_of_torchs_own_recipe(device, dtype, enclosed):
    batches = [samples(16, seed).tensors for seed in range(5)]
    plain = single(device)
    optimizer = torch.optim.SGD(plain.parameters(), lr=0.2, momentum=0.5)
    scaler = torch.amp.GradScaler(device, enabled=dtype == torch.float16)
    for inputs, labels in batches * 3:
        optimizer.zero_grad()
        with torch.autocast(device, dtype):
            loss = nn.functional.cross_entropy(plain(inputs.float().to(device)), labels.to(device))
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()

    model, seen = single(device), set()
    model.register_forward_hook(lambda module, _, outputs: seen.add((module.training, outputs.dtype)))
    with torch.autocast(device, dtype, enabled=enclosed):
        result = train(model, batches, autocast=None if enclosed else dtype)
        assert torch.is_autocast_enabled(device) == enclosed
    assert result.scores[2] < 0.8 * result.scores[0]
    assert seen == {(True, dtype), (False, dtype)}
    assert weights(model) == weights(plain)


def test_the_callers_autocast_sees_the_weights_that_were_resumed(device, tmp_path):
    train(trained := single(device), checkpoints=tmp_path)
    model, inputs = single(device), torch.ones(1, 4, device=device)
    with torch.autocast(device, torch.bfloat16):
        model(inputs)
        train(model, checkpoints=tmp_path)
        assert torch.equal(model(inputs), trained(inputs))


def test_float16_learns_from_gradients_too_small_for_it(device):
    def loss(outputs, labels):
        return 1e-8 * nn.functional.cross_entropy(outputs, labels)

    model = single(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.3e8)
    scores = train(model, optimizer=optimizer, loss=loss, autocast=torch.float16).scores
    assert scores[2] < 0.8 * scores[0]


@pytest.mark.filterwarnings("error:Detected call of")
def test_a_step_that_overflows_is_skipped_without_a_warning(device):
    model = single(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    options = {
        "optimizer": optimizer,
        "scheduler": torch.optim.lr_scheduler.StepLR(optimizer, 1),
        "epochs": 1,
    }
    train(
        model,
        [samples(99).tensors],
        loss=nn.CrossEntropyLoss(reduction="sum"),
        autocast=torch.float16,
        **options,
    )
    assert weights(model) == weights(single(device))


def test_the_scale_is_resumed(device, tmp_path):
    def outcome(epochs, folder):
        model = single(device)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
        options = {"loss": nn.CrossEntropyLoss(reduction="sum"), "autocast": torch.float16}
        return train(model, optimizer=optimizer, epochs=epochs, checkpoints=folder, **options), weights(model)

    outcome(1, tmp_path)
    assert torch.load(tmp_path / "latest.pt", weights_only=True)["scaler"]["scale"] < 2**16
    assert outcome(3, tmp_path) == outcome(3, None)


@pytest.mark.parametrize("dtype", [None, torch.float16])
def test_a_checkpoint_without_a_scaler_resumes(device, dtype, tmp_path):
    first = train(single(device), epochs=1, checkpoints=tmp_path)
    state = torch.load(tmp_path / "latest.pt", weights_only=True)
    del state["scaler"]
    torch.save(state, tmp_path / "latest.pt")
    scores = train(single(device, seed=1), checkpoints=tmp_path, autocast=dtype).scores
    assert scores[2] < scores[0] == first.scores[0]


@pytest.mark.parametrize("dtype", HALVES)
@pytest.mark.parametrize("kind", [nn.MSELoss, nn.HuberLoss, nn.BCEWithLogitsLoss])
def test_a_16_bit_model_leaves_float_labels_whole(device, dtype, kind):
    model, seen, loss = nn.Linear(1, 1).to(device, dtype), set(), kind()
    loss.register_forward_pre_hook(lambda _, pair: seen.add((pair[0].dtype, pair[1].dtype, pair[1].item())))
    batches = [(torch.ones(1, 1), torch.tensor([[2049.0]], dtype=torch.float64))]
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    scores = fit(model, batches, batches, optimizer=optimizer, loss=loss, epochs=2).scores
    assert seen == {(torch.float32, torch.float32, 2049)}
    assert scores[1] < scores[0]


def test_l_bfgs_learns_inside_autocast(device):
    model = single(device)
    optimizer = torch.optim.LBFGS(model.parameters(), max_iter=5, line_search_fn="strong_wolfe")
    with torch.autocast(device, torch.float16):
        assert train(model, [samples(100).tensors], optimizer=optimizer).best_score < 0.4


def test_a_precision_that_cannot_work_is_refused(device):
    model = single(device)
    with pytest.raises(RunnerError, match=r"autocast must be torch.bfloat16, .* not True"):
        train(model, autocast=True)
    with pytest.raises(RunnerError, match=r"L-BFGS: use torch.bfloat16"):
        train(model, optimizer=torch.optim.LBFGS(model.parameters()), autocast=torch.float16)
    with pytest.raises(RunnerError, match="keep the model in float32"):
        train(model.half(), autocast=torch.float16)
