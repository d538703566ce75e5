import pytest
from filelock import FileLock

from support import Lab


@pytest.fixture(scope="session")
def after_make_demo(tmp_path_factory, worker_id):
    """A folder with `heldout-demo` and what building it printed. Parallel workers share one, so only read it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base if worker_id == "master" else base.parent) / "after-make-demo"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "printed.txt").exists():
            lab = Lab(folder)
            lab.write("printed.txt", lab.cli("demo").out)
    return folder
