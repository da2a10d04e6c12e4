import numpy as np
import pytest

from automl.data.rows import Rows, Shape
from automl.models.contract import Training
from automl.models.networks.devices import seeded
from automl.models.networks.inputs import InputStage
from automl.models.registry import model_class
from automl.models.watch import Watch
from automl.search.space_files import built_in_space

CARDINALITIES = (0, 0, 0, 3, 20)


@pytest.fixture
def table():
    def make(n_classes=2, n_rows=200, seed=0):
        random = np.random.default_rng(seed)
        x = np.c_[random.normal(size=(n_rows, 3)), random.integers([3, 20], size=(n_rows, 2))]
        y = 2 * x[:, 0] + np.abs(x[:, 1]) + (x[:, 3] == 1) + 0.2 * random.normal(size=n_rows)
        y = y.argsort().argsort() * n_classes // n_rows if n_classes else (y - y.mean()) / y.std()
        return Rows(x.astype(np.float32), y), Shape(CARDINALITIES, n_classes)

    return make


@pytest.fixture
def config():
    return lambda name, **values: built_in_space(name).pinned(values).complete({})


@pytest.fixture
def fit(config):
    def run(name, rows, shape, *, watch=None, valid_x=None, device="cpu", seed=0, **values):
        model, params = model_class(name), config(name, **{"epochs": 5} | values)
        return model.fit(
            Training(rows, valid_x, shape, params, seed, watch or Watch(params[model.length]), device)
        )

    return run


@pytest.fixture
def fresh(config):
    """An untrained network, and its examples."""

    def build(name, rows, shape, **values):
        params = config(name, **values)
        inputs = InputStage.fit(rows.x, shape, params["scaling"], np.random.default_rng(0))
        network = model_class(name)(inputs, shape, params).eval()
        return network, network.examples(rows)

    with seeded(0):
        yield build
