"""Time every command and every public Python call, each beside what one would write without automl.

    python benchmarks/interfaces.py [small|large|wide ...]

The tables are made up. Training has a time limit, so its row also gives both losses on new rows. The plain
model is one default LightGBM, which a blend cannot match in prediction time: read those ratios against each
other, not against 1.
"""

import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from contextlib import chdir

import joblib
import lightgbm
import pandas as pd
from made_up import made_up_table
from sklearn.inspection import permutation_importance
from sklearn.metrics import log_loss

import automl

TABLES = {"small": (1_000, 12), "large": (200_000, 30), "wide": (3_000, 400)}
SECONDS = 10
READ = "import pandas as pd, joblib; table = pd.read_csv('{}.csv'); X = table.drop(columns='y')"
TRAIN = (
    f"{READ.format('train')}; import lightgbm; model = lightgbm.LGBMClassifier(verbose=-1).fit(X, table.y)"
)
LOAD = f"{READ.format('new')}; model = joblib.load('plain.pickle')"
RANK = f"{LOAD}; import sklearn.inspection as s; s.permutation_importance(model, X[:400], table.y[:400])"
PREDICT = f"{LOAD}; pd.DataFrame(model.predict_proba(X)).to_csv('out.csv')"
STUDIES = "import optuna; optuna.get_all_study_summaries('sqlite:///run/studies.db')"
COMMANDS = {
    "--help": "import sklearn.ensemble",
    "models": "import sklearn.ensemble",
    "profile train.csv --target y": f"{READ.format('train')}; table.describe(include='all')",
    f"run train.csv --target y --time {SECONDS} --out run": f"{TRAIN}; joblib.dump(model, 'plain.pickle')",
    "leaderboard run": STUDIES,
    "export run": STUDIES,
    "predict run new.csv --proba --output out.csv": PREDICT,
    "explain run": RANK,
    "report run": f"{RANK}; import plotly.express; plotly.express.bar(model.feature_importances_).to_html()",
    "refit run": TRAIN,
}


def seconds_of(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def show(what: str, ours: float, plain: float, remark: str = "") -> None:
    print(f"  {what:<22} {ours:9.4f} s {plain:9.4f} s {ours / plain:7.1f}x  {remark}", flush=True)


def python(*arguments: str) -> float:
    return seconds_of(lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True))


def first_page(*arguments: str) -> float:
    """The seconds until a server that these arguments start on loopback answers."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments, "--port=18765"], stderr=subprocess.DEVNULL) as server:
        while server.poll() is None:
            try:
                urllib.request.urlopen("http://127.0.0.1:18765/api/studies").close()
            except OSError:
                time.sleep(0.02)
            else:
                server.terminate()
                return time.perf_counter() - started
    raise subprocess.CalledProcessError(server.returncode, arguments)


def time_commands() -> None:
    for command, plain in COMMANDS.items():
        show(f"automl {command.split()[0]}", python("-m", "automl", *command.split()), python("-c", plain))
    bare = ("-c", "from optuna_dashboard._cli import main; main()", "sqlite:///run/studies.db")
    show("automl dashboard", first_page("-m", "automl", "dashboard", "run"), first_page(*bare))


def time_calls(train: pd.DataFrame, new: pd.DataFrame) -> None:
    X, new_X, few = train.drop(columns="y"), new.drop(columns="y"), new.drop(columns="y")[:400]
    ours, plain = automl.AutoClassifier(time=SECONDS), lightgbm.LGBMClassifier(verbose=-1)
    fits = [seconds_of(lambda model=model: model.fit(X, train.y)) for model in (ours, plain)]
    losses = [log_loss(new.y, model.predict_proba(new_X)) for model in (ours, plain)]
    show("fit", *fits, "log loss {:.4f} against {:.4f}".format(*losses))

    def ranking() -> object:
        return permutation_importance(plain, few, new.y[:400])

    calls = {
        "predict, 1 row": (lambda: ours.predict(new_X[:1]), lambda: plain.predict(new_X[:1])),
        "predict_proba": (lambda: ours.predict_proba(new_X), lambda: plain.predict_proba(new_X)),
        "predict_set": (lambda: ours.predict_set(new_X), lambda: plain.predict_proba(new_X)),
        "only": (lambda: ours.only("lightgbm").predict(new_X), lambda: plain.predict(new_X)),
        "explain, 20 rows": (
            lambda: ours.explain(few[:20]),
            lambda: plain.predict(few[:20], pred_contrib=True),
        ),
        "importance": (ours.importance, ranking),
        "report": (ours.report, ranking),
        "save": (lambda: ours.save("saved"), lambda: joblib.dump(plain, "plain.pickle")),
        "load and predict": (
            lambda: automl.load("saved").predict(few),
            lambda: joblib.load("plain.pickle").predict(few),
        ),
    }
    for what, pair in calls.items():
        show(what, *map(seconds_of, pair))


def main(names: list[str]) -> None:
    for name in names:
        n_rows, n_columns = TABLES[name]
        train, new = made_up_table(n_rows, n_columns), made_up_table(n_rows // 2, n_columns)
        print(f"{name}, {n_rows:,} rows by {n_columns:,}: automl, plain, and their ratio")
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            train.to_csv("train.csv", index=False)
            new.to_csv("new.csv", index=False)
            time_commands()
            time_calls(train, new)


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= TABLES.keys():
        sys.exit(__doc__)
    main(sys.argv[1:] or list(TABLES))
