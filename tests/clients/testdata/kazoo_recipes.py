"""Checks one of kazoo's recipes: kazoo_recipes.py ADDRESS SCENARIO. See runScenarios in recipes_test.go."""

import faulthandler
import queue as threadqueue
import random
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from kazoo.client import KazooClient, KazooState
from kazoo.recipe.cache import TreeCache
from kazoo.security import make_digest_acl

PATIENCE_SECONDS = 60
ADDRESS = sys.argv[1]


def connect(timeout_seconds: float = PATIENCE_SECONDS) -> KazooClient:
    client = KazooClient(ADDRESS, timeout=timeout_seconds, connection_retry={"max_tries": -1, "max_delay": 0.2})
    client.start(PATIENCE_SECONDS)
    return client


def wait_for(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.01)


def in_parallel(count: int, job: Callable[[int], object]) -> list:
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(job, range(count)))


def lock() -> None:
    """Unconditional increments lose nothing under the lock."""
    admin, inside = connect(), threading.Lock()
    admin.create("/count", b"0")

    def contend(_: int) -> None:
        client = connect()
        for _ in range(20):
            with client.Lock("/lock"):
                assert inside.acquire(blocking=False), "two clients hold the lock"
                client.set("/count", b"%d" % (int(client.get("/count")[0]) + 1))
                inside.release()

    in_parallel(4, contend)
    assert admin.get("/count")[0] == b"80", admin.get("/count")
    assert admin.get_children("/lock") == []


def hold() -> None:
    """The other process of the expiry scenario."""
    connect(timeout_seconds=3).Lock("/lock", "doomed").acquire()
    sys.stdin.read()


def expiry() -> None:
    """The lock of a killed process passes on when its session expires."""
    heir = connect().Lock("/lock", "heir")
    holder = subprocess.Popen([sys.executable, __file__, ADDRESS, "hold"], stdin=subprocess.PIPE)
    wait_for("the other process has the lock", lambda: heir.contenders() == ["doomed"])
    assert not heir.acquire(blocking=False)
    holder.kill()
    assert heir.acquire(timeout=PATIENCE_SECONDS)
    assert heir.contenders() == ["heir"]


def election() -> None:
    """Candidates lead one at a time, in the order they stood, as each leader's session ends."""
    names, leaders = ["a", "b", "c"], threadqueue.Queue()
    observer, clients = connect().Election("/election"), [connect() for _ in names]

    def lead(name: str) -> None:
        leaders.put(name)
        threading.Event().wait()

    for name, client in zip(names, clients):
        threading.Thread(target=client.Election("/election", name).run, args=(lead, name), daemon=True).start()
        wait_for(f"{name} stands", lambda: name in observer.contenders())
    for i, client in enumerate(clients):
        assert leaders.get(timeout=PATIENCE_SECONDS) == names[i]
        assert observer.contenders() == names[i:] and leaders.empty()
        client.stop()


def queue() -> None:
    """Items leave by priority and then in order, and competing consumers get each one once."""
    items = [b"%03d" % i for i in range(60)]
    producer, consumer = connect().Queue("/queue"), connect().Queue("/queue")
    for item in items:
        producer.put(item)
    producer.put(b"urgent", priority=0)
    assert list(iter(consumer.get, None)) == [b"urgent", *items]

    client = connect()
    client.LockingQueue("/jobs").put_all(items)

    def consume(_: int) -> list[bytes]:
        jobs, taken = connect().LockingQueue("/jobs"), []
        while len(jobs) > 0:
            if (item := jobs.get(timeout=0.2)) is not None:
                assert jobs.consume()
                taken.append(item)
        return taken

    shares = in_parallel(3, consume)
    assert sorted(sum(shares, [])) == items, shares


def cached(tree: TreeCache, path: str) -> dict[str, bytes]:
    nodes = {}
    if node := tree.get_data(path):
        nodes[path] = node.data
        for name in tree.get_children(path, ()):
            nodes |= cached(tree, f"{path}/{name}")
    return nodes


def cache() -> None:
    """A TreeCache converges on the tree after each round of random writes."""
    writer, dice, nodes = connect(), random.Random(1), {"/tree": b"root"}
    writer.create("/tree", b"root")
    tree = TreeCache(connect(), "/tree")
    tree.start()
    for step in range(300):
        path, data = dice.choice(sorted(nodes)), b"%d" % step
        is_leaf = path != "/tree" and not any(other.startswith(path + "/") for other in nodes)
        if (roll := dice.randrange(3)) == 0:
            nodes[writer.create(f"{path}/n{step}", data)] = data
        elif roll == 1 and is_leaf:
            writer.delete(path)
            del nodes[path]
        else:
            writer.set(path, data)
            nodes[path] = data
        if step % 50 == 49:
            wait_for("the cache matches the tree", lambda: cached(tree, "/tree") == nodes)


def restart() -> None:
    """A session keeps its ephemeral node, its credentials and its lock across a crash of the server."""
    holder, states = connect(), []
    holder.add_auth("digest", "alice:secret")
    holder.create("/mine", b"x", acl=[make_digest_acl("alice", "secret", all=True)], ephemeral=True)
    held, session = holder.Lock("/lock"), holder.client_id
    held.acquire()
    holder.add_listener(states.append)

    print("restart", flush=True)
    sys.stdin.readline()
    wait_for("the holder is back", lambda: states and states[-1] == KazooState.CONNECTED)
    assert KazooState.LOST not in states and holder.client_id == session, states
    assert holder.get("/mine")[1].ephemeralOwner == session[0]
    other = connect()
    assert not other.Lock("/lock").acquire(blocking=False)
    holder.stop()
    assert other.Lock("/lock").acquire(timeout=PATIENCE_SECONDS)
    assert other.exists("/mine") is None


if __name__ == "__main__":
    faulthandler.dump_traceback_later(2 * PATIENCE_SECONDS, exit=True)
    scenarios = {f.__name__: f for f in (lock, hold, expiry, election, queue, cache, restart)}
    scenarios[sys.argv[2]]()
    print("passed")
