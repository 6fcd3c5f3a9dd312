"""Transformers: a plain fast one, its checkpoints and training, and the learner's bridge."""
