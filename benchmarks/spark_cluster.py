"""A Spark cluster of two executors on loopback, for the tests and the benchmark.

`python -m benchmarks.spark_cluster` keeps one running, and prints its URL.
"""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks import peers

SERVER = peers.HOME / "spark"  # `make test-spark` installs it
LOOPBACK = "127.0.0.1"
_START_SECONDS = 300
_QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:ReservedCodeCacheSize=256m"
FOR_FEW_ROWS = {  # planning and compiling are nearly all of the cost of a tiny query
    "spark.driver.extraJavaOptions": _QUICK_JVM,
    "spark.executor.extraJavaOptions": _QUICK_JVM,
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.shuffle.partitions": 1,
    "spark.sql.leafNodeDefaultParallelism": 1,
    "spark.sql.files.minPartitionNum": 1,
    "spark.locality.wait": 0,
    "spark.hadoop.fs.file.impl": "org.apache.hadoop.fs.RawLocalFileSystem",
    "spark.hadoop.mapreduce.fileoutputcommitter.marksuccessfuljobs": "false",
}


@dataclass(frozen=True)
class Cluster:
    url: str
    warehouse: Path
    group: int  # the process group of the driver and its executors

    def executors(self) -> list[int]:
        """Their process ids."""
        listed = subprocess.check_output(["ps", "-Aww", "-o", "pid=,pgid=,args="], text=True)
        rows = (line.split(None, 2) for line in listed.splitlines())
        ours = (row for row in rows if int(row[1]) == self.group)
        return [int(pid) for pid, _, command in ours if "ExecutorBackend" in command]


@contextlib.contextmanager
def cluster(folder: Path, tuning: Mapping[str, object] | None = None) -> Iterator[Cluster]:
    home = next(SERVER.glob("lib/*/site-packages/pyspark"), None)
    if home is None:
        raise RuntimeError("Spark is not installed: run `make test-spark`.")
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    settings = {
        "spark.connect.grpc.binding.address": LOOPBACK,
        "spark.connect.grpc.binding.port": port,
        "spark.driver.host": LOOPBACK,
        "spark.ui.enabled": "false",
        "spark.task.reaper.enabled": "true",
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": folder / "warehouse",
        "spark.local.dir": folder,
        "spark.executor.memory": "1024m",
        "spark.log.level": "WARN",
        **(tuning or {}),
    }
    command = [
        *("nice", "-n", "2"),
        *(str(home / "bin" / "spark-submit"), "--master", "local-cluster[2,1,1024]"),
        *(f"--conf={name}={value}" for name, value in settings.items()),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"),
    ]
    environment = {
        **os.environ,
        "SPARK_HOME": str(home),
        "SPARK_LOCAL_IP": LOOPBACK,
        "SPARK_SCALA_VERSION": "2.13",
        "PYSPARK_PYTHON": str(SERVER / "bin" / "python"),
    }
    log = folder / "spark.log"
    with log.open("w") as output:
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output, process_group=0
        )
    try:
        _wait_for(port, server, log)
        yield Cluster(f"sc://{LOOPBACK}:{port}", folder / "warehouse", server.pid)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def _wait_for(port: int, server: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
            return
        time.sleep(0.5)
    raise RuntimeError(f"Spark did not start:\n{log.read_text()[-3000:]}")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as temporary,
        cluster(Path(temporary), FOR_FEW_ROWS) as running,
    ):
        print(running.url, flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            signal.pause()
