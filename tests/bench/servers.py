"""The test suites' servers, each on loopback and for the length of a with statement."""

import contextlib
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from clusters import HERE, free_port, wait_for

TESTS = HERE.parent


def fetched(listing):
    """The folder with what that file lists."""
    fetch = TESTS.parent / "tools/fetch"
    subprocess.run([fetch, listing], check=True, stdout=subprocess.DEVNULL)
    return Path(subprocess.check_output([fetch], text=True).strip(), listing.stem)


@contextlib.contextmanager
def serving(words, folder, port, env=None, ending=signal.SIGKILL):
    with open(f"{folder}/log", "w") as log:
        with subprocess.Popen(list(map(str, words)), cwd=folder, env=env, stdout=log, stderr=log) as process:
            try:
                wait_for(words[0], lambda: socket.create_connection(("127.0.0.1", port)).close() is None)
                yield
            finally:
                process.send_signal(ending)


@contextlib.contextmanager
def kafka():
    """Gives the broker's address. A topic is made on first use, with 4 partitions."""
    jars, ports = fetched(TESTS / "kafka/kafka.maven"), [free_port() for _ in range(3)]
    with tempfile.TemporaryDirectory(prefix="kafka-") as folder:
        Path(folder, "more.properties").write_text("auto.create.topics.enable=true\nnum.partitions=4\n")
        with serving([TESTS / "kafka/broker", jars, folder, *ports, "-Xmx1g", "-XX:+UseParallelGC"], folder, ports[0]):
            yield f"127.0.0.1:{ports[0]}"


@contextlib.contextmanager
def mariadb(first_sql):
    """Gives the port."""
    port = free_port()
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:
        with serving([TESTS / "mariadb/server", folder, port], folder, port, os.environ | {"FIRST_SQL": first_sql}):
            wait_for("MariaDB", lambda: socket.create_connection(("127.0.0.1", port)).recv(1))
            yield port


@contextlib.contextmanager
def s3():
    """Gives the settings of a cluster that is to use s3://bucket on S3Proxy."""
    jar, port = next(fetched(TESTS / "s3/s3proxy.maven").glob("s3proxy-*.jar")), free_port()
    with tempfile.TemporaryDirectory(prefix="s3-") as folder:
        Path(folder, "data/bucket").mkdir(parents=True)
        Path(folder, "s3proxy.conf").write_text(
            f"s3proxy.endpoint=http://127.0.0.1:{port}\ns3proxy.authorization=aws-v4\n"
            "s3proxy.identity=bench\ns3proxy.credential=of-the-bench\n"
            f"jclouds.provider=filesystem-nio2\njclouds.filesystem.basedir={folder}/data\n"
            "jclouds.identity=none\njclouds.credential=none\n"
        )
        with serving(["java", "-Xmx512m", "-jar", jar, "--properties", "s3proxy.conf"], folder, port):
            yield {"s3.endpoint": f"http://127.0.0.1:{port}", "s3.access-key": "bench", "s3.secret-key": "of-the-bench"}


def order(port, line):
    """Gives Hadoop.java an order, and returns its answer."""
    with socket.create_connection(("127.0.0.1", port)) as peer:
        peer.sendall(line.encode() + b"\n")
        answer = peer.makefile().readline().strip()
    if answer.startswith("!"):
        raise SystemExit(answer)
    return answer


@contextlib.contextmanager
def hadoop(port):
    """Gives the folder of Hadoop's configuration and the name node's address. It takes orders at that port."""
    jars = fetched(TESTS / "yarn/hadoop.maven")
    with tempfile.TemporaryDirectory(prefix="hadoop-") as folder:
        # It has YARN's containers to end.
        with serving([TESTS / "yarn/run-hadoop", jars, port], folder, port, ending=signal.SIGTERM):
            yield Path(folder, "conf"), wait_for("HDFS", lambda: order(port, "name node"))
