# A first run, on a table that ships with scikit-learn: is a tumour benign or malignant?
data: sklearn:breast_cancer
target: target
time: 30
