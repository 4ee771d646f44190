"""A throwaway PostgreSQL cluster that has the extension as it is built in this checkout."""

import atexit
import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import Any, Mapping

from .support import ROOT, free_port, wait_until

SUPERUSER = "postgres"
STOP_SIGNALS = {"smart": signal.SIGTERM, "fast": signal.SIGINT, "immediate": signal.SIGQUIT}


@cache
def pg_config(option: str) -> Path:
    program = os.environ.get("PG_CONFIG", "pg_config")
    return Path(subprocess.check_output([program, f"--{option}"], text=True).strip())


class Cluster:
    """Use it in a `with` block, which starts it and leaves nothing behind.

    `settings` go to postgresql.conf. Unless `durable`, nothing is synced to disk, which matters
    only if the machine crashes. The socket, in a private directory, trusts every role; the
    loopback port, which other users can reach, wants the password in `url()`.
    """

    def __init__(self, settings: Mapping[str, object] = {}, preload: bool = False,
                 durable: bool = False) -> None:
        # libpq would apply the user's PGHOSTADDR, PGSERVICE or PGOPTIONS to our connections.
        for name in [n for n in os.environ if n.startswith("PG") and n != "PG_CONFIG"]:
            del os.environ[name]
        self.directory = Path(tempfile.mkdtemp(prefix="flowengine-"))
        self.data = self.directory / "data"
        self.log_path = self.directory / "server.log"
        self.port = free_port()
        self._password = secrets.token_hex(16)
        self._server: subprocess.Popen[bytes] | None = None
        self._log_read = 0
        atexit.register(self.destroy)
        self._owner = self._choose_owner()
        self._postgres = self._install()
        self._initdb()
        self.configure({
            "listen_addresses": "127.0.0.1",
            "port": self.port,
            "unix_socket_directories": self.directory,
            "max_worker_processes": 32,
            "timezone": "UTC",
            **({} if durable else {"fsync": "off"}),
            **({"shared_preload_libraries": "flowengine"} if preload else {}),
            **settings,
        })

    def __enter__(self) -> "Cluster":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def configure(self, settings: Mapping[str, object]) -> None:
        """Add to postgresql.conf, for the next start or reload."""
        with open(self.data / "postgresql.conf", "a") as file:
            for name, value in settings.items():
                print(name, "= '" + str(value).replace("'", "''") + "'", file=file)

    @property
    def running(self) -> bool:
        return self._server is not None and self._server.poll() is None

    def start(self) -> None:
        assert not self.running
        with open(self.log_path, "ab") as log:
            self._server = subprocess.Popen(
                [self._postgres, "-D", self.data], cwd=self.directory, stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, **self._owner)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        """Wait for the end of start-up or of crash recovery."""
        def ready() -> bool:
            if not self.running:
                raise RuntimeError(f"the server is not running:\n{self.log()}")
            return self.run("pg_isready", "-q", check=False).returncode == 0

        wait_until(ready, 60, "the server to accept connections")

    def stop(self, mode: str = "fast", seconds: float = 60) -> None:
        if self._server:
            self._server.send_signal(STOP_SIGNALS[mode])
            self._server.wait(seconds)

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def destroy(self) -> None:
        self.stop("immediate")
        shutil.rmtree(self.directory, ignore_errors=True)
        atexit.unregister(self.destroy)

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def new_log(self) -> str:
        """What was logged since the last call."""
        with open(self.log_path, "rb") as file:
            file.seek(self._log_read)
            text = file.read()
        self._log_read += len(text)
        return text.decode(errors="replace")

    def url(self, database: str = "postgres") -> str:
        return f"postgres://{SUPERUSER}:{self._password}@127.0.0.1:{self.port}/{database}"

    def environment(self, database: str = "postgres") -> dict[str, str]:
        """An environment in which PostgreSQL's programs are found, and reach this cluster."""
        return {**os.environ, "PATH": f"{pg_config('bindir')}:{os.environ['PATH']}",
                "PGHOST": str(self.directory), "PGPORT": str(self.port), "PGUSER": SUPERUSER,
                "PGDATABASE": database}

    def run(self, *command: str | Path, database: str = "postgres",
            check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a client, such as pg_dump, and capture its output."""
        result = subprocess.run(command, env=self.environment(database), text=True,
                                stdin=subprocess.DEVNULL, capture_output=True)
        if check and result.returncode:
            raise RuntimeError(f"{command[0]} failed:\n{result.stderr}")
        return result

    def psql(self, query: str, database: str = "postgres") -> str:
        return self.run("psql", "-XAtqc", query, database=database).stdout.strip()

    def _choose_owner(self) -> dict[str, Any]:
        """Arguments for Popen: the server refuses to run as root."""
        if os.geteuid() != 0:
            return {}
        nobody = pwd.getpwnam("nobody")
        os.chown(self.directory, nobody.pw_uid, nobody.pw_gid)
        return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def _install(self) -> Path:
        """Mirror the installation with links, add our files, and return the server's path.

        The server finds its libraries and extensions relative to its own real path, so that one
        program is copied. So are our files, as its user may be unable to read the checkout.
        """
        def mirror(source: Path, *copies: Path) -> Path:
            target = self.directory / "install" / source.relative_to("/")
            target.mkdir(parents=True, exist_ok=True)
            for file in copies:
                shutil.copyfile(file, target / file.name)
            for entry in source.iterdir():
                if not entry.name.startswith("flowengine") and not (target / entry.name).exists():
                    (target / entry.name).symlink_to(entry)
            return target

        umask = os.umask(0o022)
        try:
            mirror(pg_config("sharedir") / "extension", *(ROOT / "control").iterdir())
            mirror(pg_config("sharedir"))
            mirror(pg_config("pkglibdir"), ROOT / "flowengine.so")
            server = mirror(pg_config("bindir"), pg_config("bindir") / "postgres") / "postgres"
        finally:
            os.umask(umask)
        server.chmod(0o755)
        return server

    def _initdb(self) -> None:
        password_file = self.directory / "password"
        password_file.write_text(self._password)
        password_file.chmod(0o644)
        subprocess.run(
            [pg_config("bindir") / "initdb", "--pgdata", self.data, "--username", SUPERUSER,
             "--pwfile", password_file, "--auth-local=trust", "--auth-host=scram-sha-256",
             "--encoding=UTF8", "--no-locale", "--no-sync"],
            cwd=self.directory, stdout=subprocess.DEVNULL, check=True, **self._owner)


def deaths(log: str) -> list[str]:
    """The lines of a server's log that tell of a process that died by a signal."""
    return [line for line in log.splitlines() if "terminated by signal" in line]
