"""Every model's name and where its class lives. Nothing here imports a training library."""

from collections.abc import Iterable
from pkgutil import resolve_name

from automl.errors import UserError, suggest
from automl.models.contract import Model

MODELS = {
    "lightgbm": "automl.models.lightgbm:LightGBM",
    "xgboost": "automl.models.xgboost:XGBoost",
    "catboost": "automl.models.catboost:CatBoost",
    "random_forest": "automl.models.forest:RandomForest",
    "extra_trees": "automl.models.forest:ExtraTrees",
    "linear": "automl.models.linear:Linear",
    "kernel_ridge": "automl.models.kernel_ridge:KernelRidge",
    "decision_tree": "automl.models.decision_tree:DecisionTree",
    "model_tree": "automl.models.model_tree:ModelTree",
    "knn": "automl.models.knn:KNN",
    "svm": "automl.models.svm:SVM",
    "node": "automl.models.networks.node:NODE",
    "node_ple": "automl.models.networks.node:NODE",
    "bfcn": "automl.models.networks.bfcn:BFCN",
    "boostresnet": "automl.models.networks.boostresnet:BoostResNet",
    "tabm": "automl.models.networks.tabm:TabM",
    "realmlp": "automl.models.networks.realmlp:RealMLP",
    "mlp": "automl.models.networks.mlp:MLP",
    "grownet": "automl.models.networks.grownet:GrowNet",
    "evidential_mlp": "automl.models.networks.evidential:EvidentialMLP",
    "vime": "automl.models.networks.vime:VIME",
    "deepfm": "automl.models.networks.deepfm:DeepFM",
    "deepgbm": "automl.models.networks.deepgbm:DeepGBM",
    "nam": "automl.models.networks.nam:NAM",
    "net_dnf": "automl.models.networks.net_dnf:NetDNF",
    "tabnet": "automl.models.networks.tabnet:TabNet",
    "tabtransformer": "automl.models.networks.tabtransformer:TabTransformer",
    "saint": "automl.models.networks.saint:SAINT",
    "rln": "automl.models.networks.rln:RLN",
    "stg": "automl.models.networks.stg:STG",
}
# The models of an automatic run. The workers start by importing the first ones.
AUTOMATIC = (
    "lightgbm",
    "mlp",
    "node_ple",
    "kernel_ridge",
    "linear",
    "catboost",
    "xgboost",
    "tabm",
    "extra_trees",
    "realmlp",
)


def check_model_name(name: str) -> str:
    if name not in MODELS:
        raise UserError(
            f"There is no model {name!r}. {suggest(name, MODELS)} `automl models` lists them all."
        )
    return name


def check_trust(names: Iterable[str], trust: bool) -> None:
    if not trust and (own := sorted(set(names) - MODELS.keys())):
        raise UserError(
            f"{own[0]!r} is a user's own model, stored with pickle, so opening it runs code from the folder. "
            "If you trust the folder, pass --trust (in Python: trust=True)."
        )


def model_class(name: str) -> type[Model]:
    """Any other name is a user's own model, whose parameters say which estimator it is."""
    return resolve_name(MODELS.get(name, "automl.models.own:OwnModel"))
