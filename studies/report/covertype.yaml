# Covertype (Blackard, 1998).
data: sklearn:covtype
target: Cover_Type
metric: accuracy
models: [node_ple, bfcn, boostresnet, node, mlp, lightgbm, xgboost, catboost, random_forest, linear]
time: 6h
holdout: 0
folds: 5
seeds: 5
features: none
