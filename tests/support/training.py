"""Helpers for tests that train models."""

import json

import hybridmt


class TaskRecorder(hybridmt.Progress):
    """Records the names of the tasks, and interrupts the run when `interrupted_task` starts."""

    def __init__(self, interrupted_task=None):
        self.interrupted_task = interrupted_task
        self.task_names = []

    def task(self, name):
        if name == self.interrupted_task:
            raise KeyboardInterrupt
        self.task_names.append(name)
        return super().task(name)


def read_stages(model_directory):
    """Return the directory name of each stage of the model in `model_directory`."""
    return json.loads((model_directory / "model.json").read_text())["stages"]


def read_visible_files(directory):
    """Return the content of every file under `directory` that is not hidden."""
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in paths if not path.name.startswith(".")}
