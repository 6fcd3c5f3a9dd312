"""The tasks: vocabularies, input formats, samplers and public behaviour."""

from circuithunt.errors import CircuitHuntError
from circuithunt.tasks import addition, keyvalue, palindrome
from circuithunt.tasks.spec import Task

TASKS: dict[str, Task] = {
    task.name: task for task in (palindrome.TASK, addition.TASK, keyvalue.TASK)
}


def task_of(model: str) -> Task:
    """The task that the named model was trained on."""
    for task in TASKS.values():
        if model in task.models:
            return task
    known = ", ".join(name for task in TASKS.values() for name in task.models)
    raise CircuitHuntError(f"There is no model called {model!r}. Choose one of: {known}.")
