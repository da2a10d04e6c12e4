"""Race automl against its peers: each fits 75% of a table within its time, and is scored on the rest.

    python benchmarks/race.py FOLDER LOG.jsonl automl:30,autogluon-best:60 [TABLE[@SPLIT]...]

FOLDER holds Parquet files and a manifest.json that lists each one's name, file, target and task. Every fit
runs in a fresh process, and its time includes its imports. The loss is log loss or RMSE. A peer's result that
is already in the log is reused, and one that fails is left out of that table. PEER_PYTHON names the
interpreter that has the peers installed. The systems are those of race_entry.py.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

RUNNER = Path(__file__).with_name("race_entry.py")


def race_once(entrant: str, table: pd.DataFrame, target: str, task: str, split: int) -> dict[str, float]:
    system, seconds = entrant.split(":")
    strata = None if task == "regression" else table[target]
    train, test = train_test_split(table, test_size=0.25, random_state=split, stratify=strata)
    python = sys.executable if system == "automl" else os.environ.get("PEER_PYTHON", sys.executable)
    with tempfile.TemporaryDirectory() as folder:
        train.to_parquet(Path(folder, "train.parquet"), index=False)
        test.drop(columns=target).to_parquet(Path(folder, "test.parquet"), index=False)
        subprocess.run([python, RUNNER.resolve(), system, seconds, target, task], cwd=folder, check=True)
        answer = dict(np.load(Path(folder, "answer.npz")))
    prediction = answer.pop("prediction")
    if task == "regression":
        loss = root_mean_squared_error(test[target], prediction)
    else:
        floored = prediction.clip(1e-7)
        loss = log_loss(test[target], floored / floored.sum(axis=1, keepdims=True))
    return {"loss": float(loss)} | {name: round(float(value), 5) for name, value in answer.items()}


def by_table(results: pd.DataFrame, cases: list[str], figure: str = "loss") -> pd.DataFrame:
    """Tables by entrants: the mean over a table's splits, and empty unless the entrant ran them all."""
    figures = results.pivot_table(figure, "case", "entrant", aggfunc="last").reindex(cases)
    return figures.groupby(lambda case: case.partition("@")[0], sort=False).mean(skipna=False)


def geometric_mean(ratios: pd.Series) -> float:
    return np.exp(np.log(ratios).mean())


def print_standings(results: pd.DataFrame, entrants: list[str], cases: list[str]) -> None:
    losses = by_table(results, cases).reindex(columns=entrants)
    print(losses.to_string(float_format="%.5g"))
    peers = [entrant for entrant in entrants if not entrant.startswith("automl:")]
    for ours in [entrant for entrant in entrants if entrant not in peers] if peers else []:
        ratios = losses[ours] / losses[peers].min(axis=1)
        print(
            f"{ours} / best peer: median {ratios.median():.3f}, geometric mean {geometric_mean(ratios):.3f}, "
            f"worst {ratios.max():.3f}, {(ratios < 1).sum()} wins of {len(ratios)}"
        )
        for cost in ("row_seconds", "batch_seconds", "megabytes"):
            costs = by_table(results, cases, cost)
            shares = (
                f"{geometric_mean(costs[ours] / costs[peer]):.3f} of {peer}"
                for peer in peers
                if peer in costs
            )
            print(f"  {cost}: {', '.join(shares)}")


def main(folder: Path, log: Path, entrants: list[str], cases: list[str]) -> None:
    tables = {entry["name"]: entry for entry in json.loads((folder / "manifest.json").read_text())}
    results = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    known = {(result["entrant"], result["case"]) for result in results}
    cases = cases or list(tables)
    for case in cases:
        name, _, split = case.partition("@")
        entry = tables[name]
        for entrant in entrants:
            if entrant.startswith("automl:") or (entrant, case) not in known:
                table = pd.read_parquet(folder / entry["file"])
                try:
                    measured = race_once(entrant, table, entry["target"], entry["task"], int(split or 0))
                except subprocess.CalledProcessError:
                    if entrant.startswith("automl:"):
                        raise
                    print(f"{entrant} gave no predictor on {case}.", file=sys.stderr)
                    continue
                results.append({"entrant": entrant, "case": case} | measured)
                with log.open("a") as lines:
                    print(json.dumps(results[-1]), file=lines)
    print_standings(pd.DataFrame(results), entrants, cases)


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3].split(","), sys.argv[4:])
