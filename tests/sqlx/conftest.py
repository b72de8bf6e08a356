import pytest

SETTINGS = "defaultProject: my-project\ndefaultDataset: core\ndefaultAssertionDataset: checks\n"


@pytest.fixture
def workspace(tmp_path):
    """Writes files into a workspace, which gets settings unless it has its own."""

    def write(files):
        root = tmp_path / "workspace"
        settings = {} if "dataform.json" in files else {"workflow_settings.yaml": SETTINGS}
        for name, text in (settings | files).items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(text.encode())
        return root

    return write
