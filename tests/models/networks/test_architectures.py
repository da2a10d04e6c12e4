"""Worked values and defining properties of the published architectures."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from automl.data.rows import Rows, Shape
from automl.errors import UserError
from automl.models.networks.evidential import dirichlet_losses
from automl.models.networks.grownet import FitStep, newton_targets
from automl.models.networks.parts import train_stage
from automl.models.networks.rln import LearntPenalty
from automl.models.networks.schedules import cosine_cycle
from automl.models.networks.stg import StochasticGates
from automl.models.networks.teacher import Teacher
from automl.models.networks.vime import corrupt
from automl.models.watch import TooSlowError, Watch
from automl.nn.norms import GhostBatchNorm


def only(columns, rows, shape):
    kept = tuple(shape.cardinalities[column] for column in columns)
    return replace(rows, x=rows.x[:, columns]), replace(shape, cardinalities=kept)


def test_vime_corrupts_a_cell_with_a_value_of_its_own_column():
    x = torch.arange(3000.0).view(1000, 3)
    corrupted = corrupt(x, 0.3)
    assert_close(corrupted % 3, x % 3)
    assert 0.25 < (corrupted != x).float().mean() < 0.35


def test_vime_without_corruption_has_no_penalty(fresh, table):
    network, examples = fresh("vime", *table(), corruption=0.0)
    assert_close(corrupt(examples.x, 0), examples.x)
    assert network.penalised(examples.x)[1] < 1e-12


def test_vimes_encoder_learns_but_not_from_labels(fit, table):
    rows, shape = only([0, 1, 2], *table())
    one, flipped, brief = (
        fit("vime", replace(rows, y=y), shape, pretraining=share).encoder[0].weight
        for y, share in ((rows.y, 0.5), (1 - rows.y, 0.5), (rows.y, 0.01))
    )
    assert torch.equal(one, flipped)
    assert not torch.equal(one, brief)


def test_deepfm_learns_a_product_through_its_pairs_alone(fit):
    x = np.random.default_rng(0).integers(2, size=(400, 2))
    rows = Rows(x.astype(np.float32), (2.0 * x - 1).prod(1))
    network = fit("deepfm", rows, Shape((2, 2), 0), epochs=20)
    nn.init.zeros_(network.deep[-1].weight)
    assert np.corrcoef(network.predict(rows.x), rows.y)[0, 1] > 0.5


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_groups_of_deepgbms_teacher_add_up_to_its_score(table, config, n_classes):
    rows, shape = table(n_classes)
    teacher = Teacher.fit(rows, shape, config("deepgbm"), 0, lambda: None)
    expected = teacher.booster.predict(rows.x, raw_score=True).reshape(len(rows), -1)
    np.testing.assert_allclose(teacher.targets(rows.x).sum(1), expected, atol=1e-5)
    assert teacher.members().shape[1] == teacher.leaves(rows.x).shape[1]
    assert np.ptp(teacher.members().sum(1)) <= shape.n_outputs
    assert teacher.columns()[:, 0].all()


def test_deepgbm_can_learn_from_its_teacher_alone(fit, table):
    rows, shape = table(0, n_rows=600)
    network = fit("deepgbm", rows, shape, epochs=20, distilling_decay=1.0)
    assert network.category_share == 0
    assert np.mean((network.predict(rows.x) - rows.y) ** 2) < 0.2


@pytest.mark.parametrize("units", ["relu", "exu"])
def test_nam_is_additive(fit, table, units):
    rows, shape = table(0)
    network = fit("nam", rows, shape, units=units)
    x = network.inputs(rows.x)
    assert_close(network.terms(x).sum(1) + network.bias, network(x))
    low, high = rows.x.copy(), rows.x.copy()
    low[:, 0], high[:, 0] = -1, 1
    effects = network.predict(high) - network.predict(low)
    assert np.ptp(effects) < 1e-4 < effects.mean()


def test_net_dnf_has_its_published_size_and_no_empty_formula(fresh, table):
    network, _ = fresh("net_dnf", *table(), formulas=64)
    assert (3 * len(network.members), len(network.bias)) == (672, 2688)
    assert (3 * network.members.sum(0)[:5]).tolist() == [6, 9, 12, 15, 6]
    assert network.offered.sum(1).min() >= 1


def test_net_dnfs_selection_is_hard_but_has_a_gradient(fresh, table):
    network, examples = fresh("net_dnf", *table())
    network.selection.data[:, 0] = 0.5
    selected = network._selected()
    assert_close(selected, network.offered * (torch.arange(5) > 0))
    network(examples.x).sum().backward()
    assert network.selection.grad[:, 0].abs().sum() > 0


@pytest.mark.parametrize("alpha", [1.5, 2.0])
def test_tabnets_masks_are_sparse_shares(fresh, table, alpha):
    network, examples = fresh("tabnet", *table(), alpha=alpha, start_sharpness=3.0)
    for mask, _ in network.train().steps(examples.x):
        assert_close(mask.sum(1), torch.ones(200))
        assert (mask == 0).any()


def test_a_column_that_tabnet_used_up_scores_zero_afterwards(fresh, table):
    network, examples = fresh("tabnet", *table(), gamma=1.0, alpha=2.0)
    for attention, scores in zip(network.attentions, ([9.0, 0, 0, 0, 0], [9.0, 2, 0, 0, 0]), strict=False):
        attention[1].weight.data.zero_()
        attention[1].bias.data.copy_(torch.tensor(scores))
    first, second, _ = (mask[0].tolist() for mask, _ in network.steps(examples.x))
    assert (first, second) == ([1, 0, 0, 0, 0], [0, 1, 0, 0, 0])


def test_tabnets_importance_finds_the_strongest_column(fit, table):
    rows, shape = table(0, n_rows=600)
    assert fit("tabnet", rows, shape, epochs=10).importance(rows.x).mean(0).argmax() == 0


def test_ghost_batch_norm_is_batch_norm_of_each_part():
    x, ghost = torch.randn(384, 4) + 2, GhostBatchNorm(4)
    out = ghost(x)
    for part in range(3):
        assert_close(out[part::3], nn.BatchNorm1d(4)(x[part::3]))
    assert_close(ghost.running_mean, 0.1 * x.mean(0))


@pytest.mark.parametrize("name", ["tabtransformer", "saint", "deepfm", "nam", "evidential_mlp", "deepgbm"])
@pytest.mark.parametrize("columns", [[0, 1], [3, 4]], ids=["numbers", "categories"])
def test_one_kind_of_column_is_enough(fit, table, name, columns):
    rows, shape = only(columns, *table(3))
    assert fit(name, rows, shape, epochs=2).predict(rows.x).std(0).min() > 0


def test_tabtransformers_tokens_have_no_order(fresh, table):
    transformer = fresh("tabtransformer", *table(), layers=2)[0].transformer
    tokens, order = torch.randn(3, 6, 16), torch.randperm(6)
    assert_close(transformer(tokens[:, order]), transformer(tokens)[:, order])


def test_saints_rows_see_each_other_in_training_and_the_references_in_prediction(fresh, table):
    network, examples = fresh("saint", *table(), layers=2)
    network.start(examples)
    x, order = examples.x[:20], torch.randperm(20)
    predicted = network(x)
    assert_close(network(x[:1]), predicted[:1])
    network.references.neg_().clamp_(min=0)
    assert not torch.allclose(network(x), predicted)
    network.train()
    assert_close(network(x[order]), network(x)[order])
    assert not torch.allclose(network(x[:1]), network(x)[:1])


@pytest.mark.parametrize("norm", [1, 2])
def test_rlns_penalties_keep_their_mean_and_never_flip_a_sign(norm):
    weights = torch.randn(8, 8) * torch.logspace(-6, 0, 8)
    weights[0, 0] = 0
    penalty = LearntPenalty(weights, mean=-6.0, rate=1e6, norm=norm)
    for _ in range(5):
        weights += 0.01 * torch.randn(8, 8) * (weights != 0)
        penalty.adapt(weights)
        assert penalty.logs.mean().item() == pytest.approx(-6, abs=1e-3)
        before = weights.clone()
        penalty.shrink(weights)
        assert (weights * before >= 0).all()
        assert (weights.abs() <= before.abs()).all()
    assert penalty.logs.std() > 0.1


def test_an_untrained_gate_is_half_open():
    gates = StochasticGates(3).eval()
    gates.means.data.zero_()
    assert gates().tolist() == [0.5] * 3
    assert gates.open_share().item() == pytest.approx(0.841345, abs=1e-6)


def test_stg_shuts_out_noise_and_a_shut_column_has_no_effect(fit, table):
    rows, shape = table(0, n_rows=600)
    network = fit("stg", rows, shape, epochs=20, gate_penalty=0.2, widths="60/20")
    assert network.gates()[2] == 0 < network.gates()[0]
    changed = rows.x.copy()
    changed[:, 2] += 1
    np.testing.assert_array_equal(network.predict(changed), network.predict(rows.x))


def test_grownet_starts_from_the_class_shares(fresh, table):
    rows, shape = table()
    network, examples = fresh("grownet", replace(rows, y=(np.arange(200) < 50).astype(int)), shape)
    network.start(examples)
    np.testing.assert_allclose(network.predict(rows.x)[:, 1], 0.25, atol=2e-3)


def test_grownets_newton_step():
    targets, curvature = newton_targets(torch.zeros(1, 1), torch.ones(1, dtype=torch.int64))
    assert (targets.item(), curvature.item()) == (2, 0.25)


def test_grownets_fit_step_changes_only_the_newest_learner(fresh, table):
    network, examples = fresh("grownet", *table())
    network.grow()
    network.grow()
    before = deepcopy(network.state_dict())
    train_stage(FitStep(network), examples, network.params, lambda share: None)
    changed = {name for name, now in network.state_dict().items() if not torch.equal(now, before[name])}
    assert {name[:10] for name in changed} == {"learners.1"}


def test_the_watch_allows_for_steps_that_grow_dearer(monkeypatch):
    watch = Watch(20, allowance=100)
    watch.cost_power = 2
    watch.begin()
    monkeypatch.setattr("time.monotonic", lambda: watch.done**2)
    with pytest.raises(TooSlowError) as raised:
        all(watch.step(lambda: None) for _ in range(20))
    assert raised.value.share == pytest.approx(0.5)


def test_the_dirichlet_loss():
    alpha, y = torch.tensor([[4.0, 2.0]], dtype=torch.float64), torch.tensor([0])
    losses = [*dirichlet_losses(alpha, y), dirichlet_losses(alpha, y, digamma=True)[0]]
    assert [loss.item() for loss in losses] == pytest.approx([0.285714, 0.193147, 0.45], abs=1e-6)


def test_evidence_gives_probabilities_and_uncertainty(fresh, table):
    rows, shape = table()
    network, _ = fresh("evidential_mlp", rows, shape)
    network.layers[-1].weight.data.zero_()
    network.layers[-1].bias.data.copy_(torch.tensor([3.0, 1.0]).expm1().log())
    np.testing.assert_allclose(network.predict(rows.x[:1]), [[2 / 3, 1 / 3]], atol=1e-6)
    np.testing.assert_allclose(network.uncertainty(rows.x[:1]), [1 / 3], atol=1e-6)
    with pytest.raises(UserError, match="classifier"):
        fresh("evidential_mlp", *table(0))[0].uncertainty(rows.x)


def test_mistakes_are_more_uncertain_than_the_rest(fit, table):
    network, new = fit("evidential_mlp", *table(n_rows=600), epochs=15), table(n_rows=1000, seed=1)[0]
    wrong, uncertainty = network.predict(new.x).argmax(1) != new.y, network.uncertainty(new.x)
    assert uncertainty[wrong].mean() > 1.5 * uncertainty[~wrong].mean()


def test_the_blogs_network_has_its_size(fresh):
    rows = Rows(np.random.default_rng(0).normal(size=(9, 23)).astype(np.float32), np.arange(9) % 2)
    network, _ = fresh("evidential_mlp", rows, Shape((0,) * 23, 2), width=4337, second=0.2974, third=0.042)
    assert sum(parameter.numel() for parameter in network.parameters()) == 5_947_100


def test_the_cosine_cycle_and_its_mirrored_momentum(fresh, table):
    network, _ = fresh("evidential_mlp", *table())
    assert [1e-3 * cosine_cycle(progress) for progress in (0, 0.3, 1)] == pytest.approx([4e-5, 1e-3, 4e-9])
    assert [network.momentum(progress) for progress in (0, 0.3, 1)] == pytest.approx([0.95, 0.85, 0.95])
