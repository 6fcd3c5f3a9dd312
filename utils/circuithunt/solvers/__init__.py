"""Reference solvers and baselines. Each is handed a learner's model and nothing else."""
