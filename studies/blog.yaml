# The blog's comparison: does a person drink, given their body signals? The table is Kaggle's "Smoking and
# Drinking Dataset with body signal" (National Health Insurance Service, Korea). For another copy: --data FILE.
data: smoking_driking_dataset_Ver01.csv
target: DRK_YN
metric: accuracy
models: [linear, svm, knn, random_forest, xgboost, evidential_mlp]
time: 10m
holdout: 0.3
search_rows: 140000  # tune on a fifth of the training rows; the finals learn from all
seeds: 5
