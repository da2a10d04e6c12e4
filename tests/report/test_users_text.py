import io
import json

import pandas as pd

from tests.report.hostile import FORMULA, QUOTES, SCRIPT, TARGET, hostile_table


def test_explanations_keep_it_as_text_in_every_format(automl, hostile_run):
    def shown(form):
        return automl(f"explain {hostile_run} --format {form}").out

    assert {entry["column"] for entry in json.loads(shown("json"))} == {SCRIPT, FORMULA, QUOTES, "noise"}
    assert QUOTES in shown("table")
    assert f"'{FORMULA}" in pd.read_csv(io.StringIO(shown("csv"))).column.tolist()
    assert r"\<script\>" in shown("markdown")
    assert r"""it's "50\%" \textbackslash{}n \%\{x\} \$a\$""" in shown("latex")


def test_predictions_and_their_sets_keep_the_users_own_labels(automl, hostile_run):
    table = hostile_table()
    table.to_csv("new.csv", index=False)
    predicted = pd.read_csv(io.StringIO(automl(f"predict {hostile_run} new.csv --interval 0.99").out))
    assert set(predicted.prediction) == set(table[TARGET])
    assert {label for text in predicted.prediction_set for label in json.loads(text)} == set(table[TARGET])
