from copy import deepcopy
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.networks import boostresnet
from automl.models.networks.boostresnet import BoostResNet, edge, exponential_losses
from automl.models.networks.learner import task_losses
from automl.models.networks.trainer import Trainer
from automl.models.registry import model_class
from automl.models.watch import Judge, Watch
from automl.search.space_files import built_in_space, declared_spaces, overridden_spaces

PRESETS = sorted((Path(__file__).parents[3] / "studies" / "spaces").glob("*.yaml"))


def numbers(n_columns):
    x = np.random.default_rng(0).normal(size=(100, n_columns)).astype(np.float32)
    return Rows(x, x[:, 0].astype(float)), Shape((0,) * n_columns, 0)


def n_parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def judged_by(losses):
    remaining = iter(losses)
    return Judge(lambda prediction: next(remaining), lambda prediction: 0.0)


@pytest.mark.parametrize("embedding", built_in_space("mlp").params["embedding"].allowed)
def test_every_embedding_learns_and_is_restored(embedding, fit, table):
    rows, shape = table(n_classes=0)
    model = fit("mlp", rows, shape, embedding=embedding, epochs=15, width=64)
    assert np.mean((model.predict(rows.x) - rows.y) ** 2) < 0.4
    restored = type(model).restore(model.state(), shape, model.params)
    np.testing.assert_array_equal(restored.predict(rows.x), model.predict(rows.x))


def test_embeddings_narrow_on_a_wide_table(fresh):
    assert fresh("mlp", *numbers(100), embedding_width=16, max_inputs=400)[0].features.width == 400


@pytest.mark.parametrize("path", PRESETS, ids=lambda path: path.stem)
def test_presets_train(path, table):
    rows, shape = table(n_rows=16)
    for name, space in overridden_spaces(declared_spaces(path), path).items():
        params = space.first_configs(len(rows), shape)[0]
        params |= {"epochs": 1, "trees": 8} if "trees" in params else {"epochs": 1}
        model = model_class(name).fit(Training(rows, None, shape, params, 0, Watch(1)))
        assert model.predict(rows.x).sum(1) == pytest.approx(np.ones(16))


def test_node_ple_embeds_every_column_and_trains_weights_but_not_edges(fresh, table):
    network, examples = fresh(
        "node_ple", *table(), embedding_width=4, category_width=4, trees=6, layers=2, depth=3
    )
    assert network.trees.layers[0].scores.shape == (5 * 4, 3, 3)
    network.features.start(examples)
    before = deepcopy(network.features.numbers)
    Trainer(network, examples, network.params).learn(torch.arange(50))
    assert not torch.equal(network.features.numbers.weight, before.weight)
    assert torch.equal(network.features.numbers.starts, before.starts)


def test_target_bins_follow_the_training_labels_alone(fit, table):
    rows, shape = table()

    def edges(rows, losses):
        watch = Watch(2, judged_by(losses))
        return fit(
            "node_ple", rows, shape, binning="target", watch=watch, valid_x=rows.x
        ).features.numbers.starts

    assert torch.equal(edges(rows, [1, 2]), edges(rows, [2, 1]))
    assert not torch.equal(edges(rows, [1, 2]), edges(Rows(rows.x, rows.y[::-1].copy()), [1, 2]))


def test_the_mlp_s_size(fresh):
    network, _ = fresh("mlp", *numbers(8), embedding="none", width=47, layers=4, batch_norm=False)
    assert n_parameters(network) == (8 + 1) * 47 + 3 * (47 + 1) * 47 + (47 + 1)


def test_the_published_tabm_s_size_and_start(fresh):
    network, examples = fresh(
        "tabm", *numbers(8), embedding="none", members=32, width=512, layers=3, variant="full"
    )
    assert n_parameters(network) == 676_128
    assert network.layers[0].in_scales.abs().eq(1).all()
    network.layers[0].in_scales.data.fill_(1)
    hidden = network.layers[:-1](examples.x[:4])
    assert_close(hidden, hidden[:1].expand(32, -1, -1))


@pytest.mark.parametrize("variant", ["full", "mini"])
def test_tabm_averages_its_members_losses_and_probabilities(variant, fresh, table):
    network, examples = fresh("tabm", *table(n_classes=3), variant=variant, members=4, embedding_width=4)
    members = network(examples.x).unbind(2)
    assert_close(network.objective(examples), sum(task_losses(own, examples.y).mean() for own in members) / 4)
    assert_close(network.outputs(examples.x), sum(own.softmax(1) for own in members) / 4)
    scales = network.in_scales if variant == "mini" else network.layers[0].in_scales
    assert scales[..., :4].diff().eq(0).all()  # one draw for all the outputs of a column


def test_realmlp_starts_with_unit_deviations_and_predicts_within_the_target_s_range(fresh, fit, table):
    rows, shape = table(n_classes=0)
    network, examples = fresh("realmlp", rows, shape, width=32)
    network.start(examples)
    for end in range(1, len(network.layers) + 1, 3):
        deviations = network.layers[:end](network.features(examples.x)).std(0, correction=0)
        assert_close(deviations, torch.ones_like(deviations))
    model = fit("realmlp", rows, shape)
    model.layers[-1].bias.data += 1000
    assert model.predict(rows.x) == pytest.approx(np.full(len(rows), rows.y.max()))


def test_realmlp_anneals_dropout_and_decays_all_but_the_layers_biases(fresh, table):
    network, _ = fresh("realmlp", *table(), dropout=0.15, weight_decay=0.02)
    network.layers[0].bias.data.fill_(1)
    network.anneal(progress=0.75, rate=0.1)
    assert network.dropout.rate == pytest.approx(0.075)
    assert network.input_scale[0].item() == pytest.approx(1 - 0.01 * 0.1 * 6**2)
    assert network.layers[0].bias.eq(1).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_bfcn_exits_early_only_if_asked_and_remembers_it(n_classes, fit, table):
    rows, shape = table(n_classes)
    full, early = (fit("bfcn", rows, shape, exit_ratio=ratio, stages=3) for ratio in (0.0, 1.0))
    left_early = np.abs(np.log(early.predict(rows.x) / full.predict(rows.x))).max(1) > 1e-4
    assert left_early.mean() == pytest.approx(2 / 3, abs=0.04)
    restored = type(early).restore(early.state(), shape, early.params)
    np.testing.assert_array_equal(restored.predict(rows.x), early.predict(rows.x))


def test_known_edges_and_exponential_losses():
    assert (edge(1, 0.8), edge(1, 1.1), edge(0, 0)) == (pytest.approx(0.6), 0, 0)
    y = torch.tensor([0, 1])
    assert exponential_losses(torch.zeros(2, 1), y).tolist() == [1, 1]
    assert exponential_losses(torch.zeros(2, 5), y).tolist() == [4, 4]
    far = exponential_losses(torch.tensor([[1000.0], [1.0]]), y)
    assert far.tolist() == pytest.approx([np.exp(10) * 991, np.exp(-1)])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_stages_freeze_earlier_blocks_and_bound_the_error(n_classes, fit, table):
    rows, shape = table(n_classes)
    options = {"loss": "exponential", "fine_tune": False, "width": 32}
    grown = [
        fit("boostresnet", rows, shape, stages=stages, epochs=3 * (stages + 1), **options)
        for stages in (1, 2, 3)
    ]
    last, examples = grown[-1].state(), grown[-1].examples(rows)
    for name, array in grown[1].state().items():
        assert np.array_equal(array, last[name]) != name.startswith("weights.head")
    scores = [model(examples.x).detach() for model in grown]
    losses = [exponential_losses(own, examples.y).mean() for own in scores]
    assert n_classes - 1 > losses[0] > losses[2] >= np.mean(grown[-1].predict(rows.x).argmax(1) != rows.y)

    # The weak learners, each read off the final network's layers, add up to its score.
    hidden = grown[-1].stem(grown[-1].features(examples.x))
    levels = [0] + [
        model.head(grown[-1].blocks[:depth](hidden)) for depth, model in enumerate(grown, start=1)
    ]
    assert_close(levels[1:], scores)


@pytest.mark.parametrize("fine_tune", [False, True])
def test_growth_ends_after_two_weak_stages_and_is_cut_back_to_the_best_epoch(fine_tune, fit, table):
    (rows, shape), options = table(), {"stages": 9, "epochs": 20, "fine_tune": fine_tune}
    by_stage = [[3, 2, 2, 1], [1, 0.99999], [0.9, 0.8], [0.7, 0.79999], [0.9, 0.9]]
    watch = Watch(20, judged_by(loss for stage in by_stage for loss in stage))
    model = fit("boostresnet", rows, shape, watch=watch, valid_x=rows.x, **options)
    assert (watch.done, watch.best_step, len(model.blocks)) == (12, 9, 4)
    final = fit("boostresnet", rows, shape, watch=Watch(9), **options)
    np.testing.assert_array_equal(final.predict(rows.x), model.predict(rows.x))


def test_frozen_blocks_that_are_too_large_to_cache_give_the_same_model(fit, table, monkeypatch):
    (rows, shape), options = table(), {"stages": 3, "epochs": 4, "precision": "float32"}
    cached = fit("boostresnet", rows, shape, **options).predict(rows.x)
    monkeypatch.setattr(boostresnet, "_MAX_CACHED", 0)
    np.testing.assert_allclose(fit("boostresnet", rows, shape, **options).predict(rows.x), cached, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "option"), [("bfcn", {"exit_ratio": 1.0}), ("boostresnet", {"fine_tune": True}), ("mlp", {})]
)
def test_the_watch_keeps_no_prediction_that_the_final_model_would_not_make(name, option, fit, table):
    (rows, shape), watch = table(), Watch(2, judged_by([2, 1]))
    prediction = fit(name, rows, shape, watch=watch, valid_x=rows.x, **option).predict(rows.x)
    assert watch.best_prediction is None or np.allclose(watch.best_prediction, prediction, atol=1e-6)


def test_boostresnet_shortens_its_stages_and_keeps_their_number(config):
    params = config("boostresnet", stages=6, epochs=70)
    assert BoostResNet.shorten(params, 0.5) == params | {"epochs": 35}
    assert BoostResNet.shorten(params, 0.05) == params | {"epochs": 7, "epoch_share": 0.5}
