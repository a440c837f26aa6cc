"""Make each notebook one pytest test."""

import pytest
from nbdev.test import test_nb as run_notebook


class NotebookRun(pytest.Item):
    def runtest(self):
        passed, _seconds = run_notebook(self.path, skip_flags=["notest"])
        if not passed:
            pytest.fail(f"a cell of {self.path.name} failed: see the captured output", pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.path.name


class NotebookFile(pytest.File):
    def collect(self):
        yield NotebookRun.from_parent(self, name="cells")


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".ipynb":
        return NotebookFile.from_parent(parent, path=file_path)
    return None
