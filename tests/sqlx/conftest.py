import pytest

from benchmarks.projects import write_files

SETTINGS = "defaultProject: my-project\ndefaultDataset: core\ndefaultAssertionDataset: checks\n"


@pytest.fixture
def workspace(tmp_path):
    """Writes files into a workspace, which gets settings unless it has its own."""

    def write(files):
        settings = {} if "dataform.json" in files else {"workflow_settings.yaml": SETTINGS}
        return write_files(tmp_path / "workspace", settings | files)

    return write
