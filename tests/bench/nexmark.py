"""Nexmark's queries on one engine. docs/examples.md defines the events, the queries and the digests."""

import copy

from clusters import Cluster
from speed import Rate, best_seconds, timed_run

# What each does, and its millions of events. Those without state come first, while Flink's JIT compiler has seen few
# kinds of operator.
QUERIES = {
    "q0": ("every bid", 150),
    "q1": ("every bid, in another currency", 150),
    "q2": ("the bids for some auctions", 150),
    "q3": ("a join of auctions and sellers", 200),
    "q4": ("the mean winning price of each category", 30),
    "q5": ("the auctions with most bids, in sliding windows", 30),
    "q7": ("the highest bids of each window", 30),
    "q8": ("a windowed join of new people and auctions", 100),
    "q11": ("the bids in each session of a bidder", 30),
    "q12": ("the bids of a bidder, by the clock", 50),
}


def checked_seconds(cluster, flags, digests):
    """One run, whose digest must equal that of each earlier run of the query, on either engine."""
    job, seconds = timed_run(cluster, flags | {"results": "digest"})
    found = {
        one["name"]: int(one["value"]) for one in cluster.get(f"/jobs/{job}/accumulators")["user-task-accumulators"]
    }
    digest, query = (found["count"], found["hashes"]), flags["query"]
    if digest[0] == 0 or digest != digests.setdefault(query, digest):
        raise AssertionError(f"{cluster.engine.name} {query}: digest {digest}, expected {digests.get(query)}")
    return seconds


def rates(engine, queries, digests, scale, seed, runs):
    """Yields each query and its rate, from one cluster. A rate counts all events, whichever kinds the query reads."""
    engine = copy.copy(engine)
    engine.job = engine.build("Nexmark") if engine.name == "flink" else engine.examples / "Nexmark.so"
    with Cluster(engine, settings={"execution.checkpointing.interval": "10s"}) as cluster:
        for query in queries:
            flags = {"query": query, "events": int(QUERIES[query][1] * 1e6 * scale), "seed": seed}
            yield query, Rate(flags["events"], best_seconds(lambda: checked_seconds(cluster, flags, digests), runs))
