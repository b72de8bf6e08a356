import pytest

from benchmarks.projects import DBT_FILES, write_files


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """Writes files into a dbt project, and gives its folder. The cwd and home are elsewhere."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = write_files(tmp_path / "shop", DBT_FILES)
    return lambda files={}: write_files(folder, files)
