"""Interpretability methods that several chapters, solvers or the benchmark share."""
