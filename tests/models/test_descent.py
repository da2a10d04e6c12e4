import numpy as np
import pytest
from scipy import sparse

from automl.data.rows import Rows, Shape
from automl.models.descent import PenalisedLoss


@pytest.mark.parametrize(("n_rows", "n_terms"), [(400, 30), (12_000, 30), (40, 30)])
def test_whitening_finds_the_ridge_solution_of_alike_terms(n_rows, n_terms):
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(n_rows, 1)) + rng.normal(size=(n_rows, n_terms)) * np.geomspace(0.05, 1, n_terms)
    terms[:, 0], terms[:, 1], terms[:, 2] = 1, 0, terms[:, 3]
    y, weight = terms @ rng.normal(size=n_terms) + rng.normal(size=n_rows), rng.uniform(0.5, 2, n_rows)
    loss = PenalisedLoss(sparse.csr_array(terms), Rows(terms, y, weight), Shape((), 0), 1.0, whiten=True)

    penalty = np.diag(np.arange(n_terms) > 0)
    exact = np.linalg.solve(terms.T * weight @ terms + penalty, terms.T @ (weight * y))
    found = loss.solve(12 if n_rows > 2 * n_terms else 200)[:, 0]
    np.testing.assert_allclose(terms @ found, terms @ exact, atol=0.03)
