# HELOC (FICO). For a local copy: --data FILE.
data: openml:46932
target: RiskPerformance
metric: roc_auc
models: [node_ple, bfcn, boostresnet, node, mlp, lightgbm, xgboost, catboost, random_forest, linear]
time: 50m
holdout: 0
folds: 5
seeds: 5
features: none
