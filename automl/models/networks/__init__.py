"""Neural networks: one input stage, one trainer, and a short module for each model."""
