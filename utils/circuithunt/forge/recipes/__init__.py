"""How each task's models are trained."""
