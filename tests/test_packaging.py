import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_the_main_job_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True
    )
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    where = "from automl.files import shipped_folder; print(shipped_folder('search_spaces'))"
    assert Path(python("-c", where).strip()) == tmp_path / "site/automl/search_spaces"
    quickstart = [
        "run",
        ROOT / "studies/quickstart.yaml",
        "--models",
        "lightgbm",
        "--trials",
        "2",
        "--out",
        "run",
    ]
    assert "ensemble" in python("-m", "automl", *quickstart)
    assert python("-m", "automl", "predict", "run", "sklearn:breast_cancer").count("\n") == 570
