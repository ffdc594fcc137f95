"""Real Redis and MongoDB servers, each on a private port of loopback and in a folder of its own."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

MONGODB_HOME = Path("/opt/toecrawl-mongodb")
"""Where .ci/run installs it."""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """It keeps its port when it is killed and started again."""

    program = ""

    def __init__(self, folder, *options):
        self.folder, self.options, self.port, self.process = Path(folder), options, free_port(), None

    @classmethod
    def executable(cls):
        return shutil.which(cls.program, path=os.pathsep.join([*os.get_exec_path(), str(MONGODB_HOME / "bin")]))

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder.with_suffix(".log")
        with log.open("ab") as output:
            command = [self.executable(), *map(str, self.arguments()), *self.options]
            self.process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT)
        deadline = time.monotonic() + 90
        while self.process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    return self
            time.sleep(0.02)
        self.kill()
        raise RuntimeError(f"{self.program} did not start:\n{log.read_text()[-2000:]}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def erase(self):
        shutil.rmtree(self.folder)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class RedisServer(Server):
    program = "redis-server"

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def arguments(self):
        return ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, "--save", ""]

    def client(self):
        from redis import Redis

        return Redis.from_url(self.url)


class MongoServer(Server):
    program = "mongod"

    @property
    def url(self):
        return f"mongodb://127.0.0.1:{self.port}"

    def arguments(self):
        return [
            *("--bind_ip", "127.0.0.1", "--port", self.port, "--dbpath", self.folder, "--nounixsocket"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
        ]

    def client(self):
        from pymongo import MongoClient

        return MongoClient(self.url)


SERVERS = {"redis": RedisServer, "mongodb": MongoServer}
