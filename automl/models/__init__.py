"""The model contract and the models that keep it."""
