import subprocess
import sys
from copy import deepcopy

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from automl.errors import UserError
from automl.models.networks import network as network_module
from automl.models.networks import trainer as trainer_module
from automl.models.networks.averaging import CheckpointAverage, MovingAverage
from automl.models.networks.devices import ReplayedStep, seeded
from automl.models.networks.learner import Learner, Pace
from automl.models.networks.mlp import MLP
from automl.models.networks.optimizer import Optimizer, orthogonalised, qhadam_direction
from automl.models.networks.schedules import flat_cosine, four_cycles, one_cycle
from automl.models.networks.trainer import Trainer
from automl.models.watch import Judge, Watch

NETWORKS = ["node", "node_ple", "bfcn", "boostresnet", "tabm", "realmlp", "mlp"]
PLAIN = {"optimizer": "adamw", "weight_decay": 0.0, "beta2": 0.99, "max_gradient_norm": 0.0}
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


class Pair(Learner):
    def __init__(self):
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.tensor([1.0, -2.0])), nn.Parameter(torch.tensor([3.0]))

    def pace(self, name):
        return Pace(rate=2, decay=0) if name == "bias" else Pace()

    def loss(self):
        return (self.weight**4).sum() + self.bias.square().sum()


def test_adamw_with_paces_and_clipping_is_torch_s():
    ours, theirs = Pair(), Pair()
    optimizer = Optimizer(ours, PLAIN | {"weight_decay": 0.3, "max_gradient_norm": 20.0})
    groups = [{"params": [theirs.weight]}, {"params": [theirs.bias], "lr": 0.2, "weight_decay": 0}]
    reference = torch.optim.AdamW(groups, lr=0.1, betas=(0.9, 0.99), weight_decay=0.3)
    optimizer.set_rate(0.1)
    for _ in range(8):
        optimizer.step(ours.loss())
        reference.zero_grad()
        theirs.loss().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 20)
        reference.step()
    assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize("size", [(32, 96), (96, 32)])
def test_orthogonalising_evens_out_the_singular_values_and_keeps_their_vectors(size):
    left, _, right = torch.linalg.svd(torch.randn(size, generator=torch.manual_seed(0)), full_matrices=False)
    within = left.T @ orthogonalised(left * torch.logspace(0, -1, 32) @ right * 1e-6) @ right.T
    assert_close(within, within.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < within.diag().min() < within.diag().max() < 1.25


def test_muon_takes_the_wide_matrices_and_leaves_the_rest_to_adamw():
    def changes(optimizer_name):
        torch.manual_seed(0)
        learner = Learner()
        learner.hidden, learner.head = nn.Linear(32, 64), nn.Linear(64, 1)
        before = {name: tensor.clone() for name, tensor in learner.state_dict().items()}
        optimizer = Optimizer(learner, PLAIN | {"optimizer": optimizer_name, "weight_decay": 0.5})
        loss = learner.head(learner.hidden(torch.randn(50, 32)).relu()).square().mean()
        (gradient,) = torch.autograd.grad(loss, learner.hidden.weight, retain_graph=True)
        optimizer.set_rate(0.1)
        optimizer.step(loss)
        expected = -0.1 * (0.5 * before["hidden.weight"] + 0.4 * 8 * orthogonalised(gradient))
        return {name: tensor - before[name] for name, tensor in learner.state_dict().items()}, expected

    (muon, expected), (adamw, _) = changes("muon"), changes("adamw")
    assert_close(muon, adamw | {"hidden.weight": expected})


def test_known_qhadam_steps():
    learner, path = Pair(), []
    optimizer = Optimizer(learner, PLAIN | {"optimizer": "qhadam"})
    optimizer.set_rate(0.1)
    for _ in range(3):
        optimizer.step(learner.weight[0] ** 2 / 2)
        path.append(learner.weight[0].item())
    assert path == pytest.approx([0.9, 0.801804, 0.705731], abs=1e-5)


def test_qhadam_with_nus_of_one_is_adam():
    x = torch.ones(1, requires_grad=True)
    ours, mean, square, adam = torch.ones(1), torch.zeros(1), torch.zeros(1), torch.optim.Adam([x], lr=0.1)
    for step in torch.arange(1.0, 6):
        ours = ours - 0.1 * qhadam_direction(ours, mean, square, step, nus=(1, 1), betas=(0.9, 0.999))
        x.grad = x.detach().clone()
        adam.step()
    assert_close(ours, x.detach())


def test_known_schedule_values():
    assert [four_cycles(t / 15) for t in (0, 1, 3, 7, 15)] == pytest.approx([0] * 5)
    assert four_cycles(0.1) == pytest.approx(0.718355, abs=1e-6)
    assert [flat_cosine(t) for t in (0, 0.5, 0.75, 1)] == pytest.approx([1, 1, 0.5, 0])
    assert [one_cycle(t) for t in (0, 0.1, 0.55, 1)] == pytest.approx([0, 1, 0.5, 0])


@pytest.mark.parametrize(
    ("kind", "steps", "expected"),
    [
        (CheckpointAverage, 30, 30),
        (CheckpointAverage, 700, 500),
        (CheckpointAverage, 750, 590),
        (MovingAverage, 3, 3),
        (MovingAverage, 10_000, pytest.approx(9000, rel=0.002)),
    ],
)
def test_averages_of_a_weight_that_counts_the_steps(kind, steps, expected):
    values = torch.zeros(1)
    average = kind(values)
    for step in range(1, steps + 1):
        values += 1
        average.update(step)
    assert average.result().item() == expected
    assert values.item() == steps


@pytest.mark.parametrize("name", ["mlp", "bfcn"])
def test_the_best_epoch_is_kept_and_a_stalled_fit_ends(name, fit, table):
    (rows, shape), seen = table(), []

    def best_at_second_look(prediction):
        seen.append(prediction)
        return abs(len(seen) - 2)

    watch = Watch(12, Judge(best_at_second_look, lambda prediction: 0.0))
    model = fit(name, rows, shape, epochs=12, patience=0.25, watch=watch, valid_x=rows.x)
    assert (watch.best_step, watch.done) == (2, 5)
    np.testing.assert_allclose(model.predict(rows.x), seen[1], atol=1e-6)


def test_with_no_patience_the_last_epoch_is_kept_after_three_checkpoints(fit, table):
    rows, shape = table()
    watch = Watch(8, Judge(lambda prediction: 0.0, lambda prediction: 0.0))
    fit("mlp", rows, shape, epochs=8, patience=0.0, watch=watch, valid_x=rows.x)
    assert (watch.best_step, len(watch.curve)) == (8, 3)


@pytest.mark.parametrize("name", NETWORKS)
def test_divergence_is_an_error(name, fit, table):
    with pytest.raises(FloatingPointError, match="diverged"):
        fit(name, *table(n_classes=0), learning_rate=1e30)


def test_the_caller_s_torch_state_is_left_alone(fit, table):
    rows, shape = table()
    threads, random_state = torch.get_num_threads(), torch.get_rng_state()
    torch.set_num_threads(2)
    try:
        with torch.no_grad():
            model = fit("mlp", rows, shape)
            assert not torch.is_grad_enabled()
        MLP.restore(model.state(), shape, model.params).predict(rows.x)
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(threads)
    assert torch.equal(torch.get_rng_state(), random_state)
    assert torch.tensor(1e-30) * 1e-10 > 0
    assert not np.array_equal(fit("mlp", rows, shape, seed=1).predict(rows.x), model.predict(rows.x))


def test_shortening_takes_epochs_first_and_then_rows(config):
    params = config("mlp", epochs=40)
    assert MLP.shorten(params, 0.26) == params | {"epochs": 10}
    assert MLP.shorten(params, 0.001) == params | {"epochs": 4, "epoch_share": 0.01}
    assert MLP.shorten(params, 1e-9) is None


def test_part_of_a_pass_encodes_only_its_rows_and_keeps_its_steps(fit, table, monkeypatch):
    monkeypatch.setattr(network_module, "_START_ROWS", 10)
    learnt, batches = [], trainer_module._batches

    def spy(*sizes):
        for rows in batches(*sizes):
            learnt.extend(rows.tolist())
            yield rows

    monkeypatch.setattr(trainer_module, "_batches", spy)
    fit("mlp", *table(n_rows=4096), epochs=4, epoch_share=1 / 16, batch_size=32)
    assert sorted(learnt) == list(range(1024))


def test_an_mlp_imports_nothing_slow_that_it_does_not_need():
    script = """
import sys
import numpy as np
from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.networks.mlp import MLP
from automl.models.watch import Watch
from automl.search.space_files import built_in_space

x, params = np.random.rand(50, 2).astype("f4"), built_in_space("mlp").complete({})
MLP.fit(Training(Rows(x, x[:, 0]), None, Shape((0, 0), 0), params, 0, Watch(1))).predict(x)
print(*sorted({"torch._dynamo", "sympy", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []


class Unrecorded(ReplayedStep):
    """On the CPU, a recording is the step itself."""

    run_and_record = staticmethod(lambda step: step() or step)


def test_a_replayed_step_trains_as_a_plain_one(fresh, table):
    network, examples = fresh("node_ple", *table(), batch_size=50, trees=8)
    trainers = [Trainer(own, examples, network.params) for own in (network, deepcopy(network))]
    trainers[1].learn = Unrecorded(trainers[1].learn)
    for trainer in trainers:
        with seeded(0):
            for _ in range(3):
                trainer.epoch(lambda share: None)
    assert torch.equal(trainers[0].result(), trainers[1].result())


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_step_reads_no_value_and_stays_on_its_device(name, n_classes, fresh, table):
    """What a CUDA graph needs. Meta tensors have no values, and mix with no other device's."""
    network, examples = fresh(name, *table(n_classes))
    batch = examples._replace(weight=torch.ones(len(examples.y))).map(lambda tensor: tensor.to("meta"))
    options = {"max_gradient_norm": 1.0, "optimizer": "qhadam"}  # torch's fused AdamW has no meta kernel
    optimizer = Optimizer(network.to("meta").train(), network.params | options)
    optimizer.set_rate(0.1)
    network.anneal(0.7, 0.1)
    optimizer.step(network.objective(batch))
    assert {tensor.device.type for tensor in network.state_dict().values()} == {"meta"}


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no CUDA device")
def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_refused(fit, table):
    assert next(fit("mlp", *table(), device="auto").parameters()).is_cpu
    with pytest.raises(UserError, match="no CUDA device"):
        fit("mlp", *table(), device="cuda")


@needs_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_a_fit_on_the_gpu_learns_and_comes_back_to_the_cpu(name, fit, table):
    rows, shape = table(n_classes=0, n_rows=2000)
    model = fit(name, rows, shape, device="cuda", epochs=10)
    assert next(model.parameters()).is_cpu
    assert np.mean((model.predict(rows.x) - rows.y) ** 2) < 0.2
