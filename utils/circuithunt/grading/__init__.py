"""Marking saved notebooks: a confined kernel produces, and the grader judges from outside."""
