"""The tasks: vocabularies, input formats, samplers and public behaviour."""

import importlib

from circuithunt.errors import CircuitHuntError
from circuithunt.tasks.spec import Task

# The registration: each name is a module here with a `TASK`, and one in forge/challenges.
NAMES = (
    "lock",
    "diner",
    "phonebook",
    "workbench",
    "palindrome",
    "addition",
    "keyvalue",
    "balance",
    "helpdesk",
    "programs",
    "audit",
    "recall",
    "relay",
)
TASKS: dict[str, Task] = {
    name: importlib.import_module(f"{__name__}.{name}").TASK for name in NAMES
}


def task_of(model: str) -> Task:
    """The task that the named model was trained on."""
    for task in TASKS.values():
        if model in task.models:
            return task
    known = ", ".join(name for task in TASKS.values() for name in task.models)
    raise CircuitHuntError(f"There is no model called {model!r}. Choose one of: {known}.")
