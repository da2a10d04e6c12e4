# HIGGS (Baldi, Sadowski and Whiteson, 2014), 11 million rows.
data: openml:45570
target: Target
metric: roc_auc
models: [node_ple, bfcn, boostresnet, node, mlp, lightgbm, xgboost, catboost, random_forest, linear]
time: 24h
holdout: 0
folds: 5
seeds: 5
features: none
