"""An opened Dataform workspace. It is one definition, since its files are compiled together."""

import re
from dataclasses import replace
from pathlib import Path

from nbtools.errors import Origin
from nbtools.load.definitions import Definition
from nbtools.load.folder import Folder
from nbtools.load.profile import Choice, stand_in, without_profile
from nbtools.sqlx.files import WorkspaceReader
lazy from nbtools.load.workspace import Workspace

_PROJECT_ID = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)+")


class DataformFolder(Folder):
    def __init__(self, root: Path, choice: Choice) -> None:
        self._reader = WorkspaceReader(root)
        self._definition = Definition("dataform", "workspace", Origin(root.name), in_cell=False)
        project = self._reader.read().settings.text("defaultDatabase")
        # Named after the project, the file answers to "my-project".dataset.table in any client.
        own = stand_in(root, project) if _PROJECT_ID.fullmatch(project) else stand_in(root)
        super().__init__(root, without_profile(own if choice.database is None else choice.database))

    def refresh(self, workspace: Workspace) -> None:
        files, known = self._reader.read(), workspace.definitions.get(self._definition.key)
        if known is None or known.body is not files:
            workspace.sync([replace(self._definition, body=files)])
