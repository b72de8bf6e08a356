"""Debian's PostgreSQL in a temporary folder, as a judge of what Postgres SQL means."""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def psql():
    """Runs SQL on a PostgreSQL of its own, on loopback, and returns what psql prints."""
    [*_, programs] = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    folder = Path(tempfile.mkdtemp(prefix="nbtools-postgres-"))
    user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None  # it refuses to be root
    if user:
        shutil.chown(folder, user)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def run(program, *arguments, sql=None):
        command = [programs / program, *arguments]
        done = subprocess.run(
            command, input=sql, cwd=folder, user=user, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    settings = f"-h 127.0.0.1 -p {port} -k '' -F -c timezone=UTC"
    client = f"-h 127.0.0.1 -p {port} -U tests -d postgres -X -q -t --csv -v ON_ERROR_STOP=1"
    run(
        "initdb",
        *["-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--locale", "C", "--no-sync"],
    )
    run("pg_ctl", "-D", "data", "-l", "log", "-o", settings, "start")
    yield lambda sql: run("psql", *client.split(), "-P", "null=NULL", sql=sql)
    run("pg_ctl", "-D", "data", "-m", "immediate", "stop")
    shutil.rmtree(folder)
