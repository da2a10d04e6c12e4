# Adult (Becker and Kohavi, 1996). The report uses the 32,561 rows of the UCI training file;
# this copy adds its test file. For another copy: --data FILE --target COLUMN.
data: openml:1590
target: class
metric: roc_auc
models: [node_ple, bfcn, boostresnet, node, mlp, lightgbm, xgboost, catboost, random_forest, linear]
time: 50m
holdout: 0
folds: 5
seeds: 5
features: none
