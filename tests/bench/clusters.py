"""Loopback clusters of Flink or Skink, driven through the same config keys, verbs and REST API."""

import contextlib
import json
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from pathlib import Path

HERE = Path(__file__).resolve().parent
CACHE = Path(os.environ.get("YARDSTICK_CACHE", Path.home() / ".cache/skink-yardstick"))
RUN_SECONDS = 600
OPENS = [
    f"--add-opens=java.base/{package}=ALL-UNNAMED"
    for package in (
        "java.lang",
        "java.net",
        "java.io",
        "java.nio",
        "sun.nio.ch",
        "java.lang.reflect",
        "java.text",
        "java.time",
        "java.util",
        "java.util.concurrent",
        "java.util.concurrent.atomic",
        "java.util.concurrent.locks",
    )
]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(what, check, seconds=120, step=0.02):
    """Returns the first true value of check(); a refused or failed request counts as 'not yet'."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        try:
            if value := check():
                return value
        except OSError:
            pass
        time.sleep(step)
    raise TimeoutError(f"no {what} after {seconds} s")


def built(source, target, command):
    """Returns CACHE/target, running command first if source is newer."""
    path = CACHE / target
    if not path.exists() or path.stat().st_mtime < (HERE / source).stat().st_mtime:
        CACHE.mkdir(parents=True, exist_ok=True)
        subprocess.run(command, shell=True, check=True, cwd=CACHE)
    return path


class Flink:
    name = "flink"
    poll_seconds = 0.05

    def __init__(self, roomy=True):
        """A roomy Flink gets the heap and collector that make it fastest; otherwise the heap of its shipped config."""
        heap_mb = 6144 if roomy else 512
        self.lib = Path(os.environ.get("FLINK_LIB", CACHE / "flink/pyflink/lib"))
        if not self.lib.exists():
            subprocess.run(
                [
                    "micromamba",
                    "create",
                    "-qy",
                    "-p",
                    CACHE / "flink",
                    "-c",
                    "conda-forge",
                    "--no-deps",
                    "apache-flink-libraries=2.2.0",
                ],
                check=True,
            )
        self.class_path = f"{self.lib}/*"
        self.job = self.build("Yardstick")
        self.heap = [f"-Xmx{heap_mb}m"]
        if roomy:
            self.heap += [
                f"-Xms{heap_mb}m",
                "-XX:+UseParallelGC",
                "-XX:+UseTransparentHugePages",
                "-XX:+AlwaysPreTouch",
            ]
        memory = {
            "task.heap.size": f"{heap_mb - 128}m",
            "task.off-heap.size": "0m",
            "framework.heap.size": "128m",
            "framework.off-heap.size": "128m",
            "network.min": "128m",
            "network.max": "128m",
            "managed.size": "128m",
            "jvm-metaspace.size": "256m",
            "jvm-overhead.min": "192m",
            "jvm-overhead.max": "192m",
        }
        self.settings = {f"taskmanager.memory.{key}": size for key, size in memory.items()} | {
            "taskmanager.cpu.cores": 2,
            "jobmanager.memory.process.size": "1600m",
            "pipeline.object-reuse": "true",
            "cluster.registration.error-delay": "100ms",
        }

    def build(self, name):
        """Builds NAME.java, and returns the job."""
        return built(
            f"{name}.java",
            f"{name}.jar",
            f"rm -rf {name} && javac -nowarn -proc:none -cp '{self.class_path}' -d {name} '{HERE}/{name}.java'"
            f" && jar cfe {name}.jar {name} -C {name} .",
        )

    def command(self, role, conf):
        java = ["java", *OPENS, "-cp", self.class_path]
        return {
            "jobmanager": [
                *java,
                "-Xmx1g",
                "org.apache.flink.runtime.entrypoint.StandaloneSessionClusterEntrypoint",
                "--configDir",
                conf,
            ],
            "taskmanager": [
                *java,
                *self.heap,
                "org.apache.flink.runtime.taskexecutor.TaskManagerRunner",
                "--configDir",
                conf,
            ],
            "client": [*java, "-XX:TieredStopAtLevel=1", "org.apache.flink.client.cli.CliFrontend"],
        }[role]


class Skink:
    name = "skink"
    poll_seconds = 0.002

    def __init__(self, prefix):
        self.settings = {}
        self.binary = Path(prefix).resolve() / "bin/skink"
        self.examples = Path(prefix).resolve() / "lib/skink/examples"
        self.job = self.examples / "Yardstick.so"
        if not self.binary.exists():
            raise SystemExit(f"no {self.binary}: install Skink under that prefix first")

    def build(self, name, *packages):
        """Builds jobs/NAME.c or jobs/NAME/*.c as a user would, and returns the job."""
        sources = sorted(HERE.glob(f"jobs/{name}/*.c")) or [HERE / f"jobs/{name}.c"]
        job = CACHE / f"{name}.so"
        CACHE.mkdir(parents=True, exist_ok=True)
        environment = os.environ | {"PKG_CONFIG_PATH": str(self.binary.parents[1] / "lib/pkgconfig")}
        flags = subprocess.check_output(
            ["pkg-config", "--cflags", "--libs", "skink", *packages], env=environment, text=True
        )
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", *sources, "-o", job, *flags.split()], check=True)
        return job

    def command(self, role, conf):
        return [self.binary] if role == "client" else [self.binary, role]


class Cluster:
    """JobManagers and TaskManagers of one engine; more than one JobManager brings a ZooKeeper server."""

    def __init__(self, engine, jobmanagers=1, taskmanagers=1, slots=2, settings=None):
        self.engine, self.sizes = engine, (jobmanagers, taskmanagers)
        self.dir = Path(tempfile.mkdtemp(prefix=f"yardstick-{engine.name}-"))
        self.token = secrets.token_hex(32)
        for name, text in (("token", self.token), ("secret", secrets.token_hex(32))):
            (self.dir / name).touch(0o600)
            (self.dir / name).write_text(text + "\n")
        self.settings = (
            engine.settings
            | {
                "jobmanager.rpc.address": "127.0.0.1",
                "jobmanager.bind-host": "127.0.0.1",
                "jobmanager.rpc.port": free_port(),
                "taskmanager.host": "127.0.0.1",
                "taskmanager.bind-host": "127.0.0.1",
                "taskmanager.numberOfTaskSlots": slots,
                "rest.address": "127.0.0.1",
                "rest.bind-address": "127.0.0.1",
                "rest.port": free_port(),
                "rest.token-file": self.dir / "token",
                "security.secret-file": self.dir / "secret",
                "io.tmp.dirs": self.dir,
                "execution.checkpointing.dir": f"file://{self.dir}/checkpoints",
            }
            | (settings or {})
        )
        self.processes, self.jobmanagers, self.taskmanagers, self.zookeeper = [], {}, [], None

    def __enter__(self):
        jobmanagers, taskmanagers = self.sizes
        try:
            if jobmanagers > 1:
                self.start_zookeeper()
            self.began = time.monotonic()
            self.add_jobmanager(self.settings["rest.port"])
            for _ in range(taskmanagers):
                self.add_taskmanager()
            wait_for(
                "TaskManagers",
                lambda: self.get("/overview")["taskmanagers"] == taskmanagers,
                step=self.engine.poll_seconds,
            )
            self.startup = time.monotonic() - self.began
            for _ in range(jobmanagers - 1):  # after the first has won, so that the leader is known
                port = self.add_jobmanager(free_port())
                wait_for("standby", lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
        except BaseException as error:
            self.__exit__(error)
            raise
        return self

    def __exit__(self, error=None, *_):
        for process in self.processes:
            self.send(process, signal.SIGKILL)
            process.wait()
        if error:
            print(f"logs kept in {self.dir}")
        else:
            shutil.rmtree(self.dir, ignore_errors=True)

    @staticmethod
    def family(process):
        """The ids of a process and of all its descendants."""
        ids = [process.pid] if process.poll() is None else []
        for pid in ids:
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                with contextlib.suppress(OSError):
                    ids += map(int, children.read_text().split())
        return ids

    def send(self, process, number):
        for pid in self.family(process):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    def environment(self, name, extra=None):
        conf = self.dir / f"conf-{name}"
        conf.mkdir(exist_ok=True)
        (conf / "config.yaml").write_text("".join(f"{k}: {v}\n" for k, v in (self.settings | (extra or {})).items()))
        return conf, os.environ | {
            "FLINK_CONF_DIR": str(conf),
            "SKINK_CONF_DIR": str(conf),
            "FLINK_REST_CLIENT_HEADERS": f"Authorization:Bearer {self.token}",
        }

    def spawn(self, name, command, env=None):
        with open(self.dir / f"{name}.log", "ab") as log:
            self.processes.append(
                subprocess.Popen(command, env=env, cwd=self.dir, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            )
        return self.processes[-1]

    def start_zookeeper(self):
        """Starts the server, or starts it again on the same port and data."""
        if not self.zookeeper:
            self.zookeeper_port = free_port()
            self.settings |= {
                "high-availability.type": "zookeeper",
                "high-availability.storageDir": f"file://{self.dir}/ha",
                "high-availability.zookeeper.quorum": f"127.0.0.1:{self.zookeeper_port}",
            }
            (self.dir / "zoo.cfg").write_text(
                f"tickTime=500\nmaxSessionTimeout=60000\ndataDir={self.dir}/zookeeper\nclientPortAddress=127.0.0.1\n"
                f"clientPort={self.zookeeper_port}\nadmin.enableServer=false\n"
            )
        self.zookeeper = self.spawn(
            "zookeeper",
            [
                "java",
                "-Xmx256m",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                "/usr/share/java/zookeeper.jar",
                "org.apache.zookeeper.server.ZooKeeperServerMain",
                self.dir / "zoo.cfg",
            ],
        )
        wait_for("ZooKeeper", lambda: socket.create_connection(("127.0.0.1", self.zookeeper_port)).close() is None)

    def add_jobmanager(self, port):
        conf, env = self.environment(f"jobmanager-{port}", {"rest.port": port})
        self.jobmanagers[port] = self.spawn(f"jobmanager-{port}", self.engine.command("jobmanager", conf), env)
        return port

    def add_taskmanager(self):
        name = f"taskmanager-{len(self.taskmanagers)}"
        conf, env = self.environment(name)
        self.taskmanagers.append(self.spawn(name, self.engine.command("taskmanager", conf), env))

    def get(self, path, port=None):
        port = port or next(port for port, process in self.jobmanagers.items() if process.poll() is None)
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}{path}", headers={"Authorization": f"Bearer {self.token}"}
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=5) as reply:
            return json.load(reply)

    def client(self, *words, engine=None, seconds=RUN_SECONDS):
        conf, env = self.environment("client")
        done = subprocess.run(
            [*(engine or self.engine).command("client", conf), *map(str, words)],
            env=env,
            capture_output=True,
            text=True,
            timeout=seconds,
        )
        if done.returncode:
            raise RuntimeError(f"{words[0]} exited {done.returncode}: {(done.stdout + done.stderr)[-2000:]}")
        return done.stdout

    def run(self, flags, options=(), parallelism=2, seconds=RUN_SECONDS):
        """Submits the engine's job and returns its id."""
        words = [word for name, value in flags.items() for word in (f"--{name}", value)]
        said = self.client("run", "-p", parallelism, *options, self.engine.job, *words, seconds=seconds)
        return re.search(r"JobID ([0-9a-f]{32})", said)[1]

    def resident_mb(self):
        kilobytes = 0
        for daemon in (*self.jobmanagers.values(), *self.taskmanagers):
            for pid in self.family(daemon):
                with contextlib.suppress(OSError):  # a worker may be exiting
                    kilobytes += sum(
                        map(int, re.findall(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M))
                    )
        return kilobytes / 1024
