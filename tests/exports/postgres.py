"""A throwaway PostgreSQL server on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy


def programs():
    """The folder of the server's programs, or None. Debian keeps them off the path."""
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(path).parent for path in found if path), None)


@contextmanager
def server():
    """An SQLAlchemy engine for a new cluster, which is stopped and deleted afterwards."""
    user = "postgres" if os.geteuid() == 0 else None  # The server refuses to run as root.
    password = secrets.token_hex()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs() / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        secret = Path(folder, "password")
        secret.write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(secret, user)
        login = "--username=tfcvae", "--pwfile=password", "--auth=scram-sha-256"
        run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off"
        run("pg_ctl", "start", "--wait", "--log=log", "--options", options)
        url = f"postgresql+psycopg://tfcvae:{password}@127.0.0.1:{port}/postgres"
        try:
            yield sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
