# California Housing (Pace and Barry, 1997).
data: sklearn:california_housing
target: MedHouseVal
metric: mse
models: [node_ple, bfcn, boostresnet, node, mlp, lightgbm, xgboost, catboost, random_forest, linear]
time: 50m
holdout: 0
folds: 5
seeds: 5
features: none
