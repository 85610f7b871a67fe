import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.cache.ChildData;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.queue.SimpleDistributedQueue;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.ZooKeeper;

/** Checks one of Curator's recipes: CuratorRecipes ADDRESS SCENARIO. See runScenarios in recipes_test.go. */
public final class CuratorRecipes {
    private static final int PATIENCE_SECONDS = 60;
    private static String address;

    public static void main(String[] args) {
        address = args[0];
        try {
            CuratorRecipes.class.getDeclaredMethod(args[1]).invoke(null);
        } catch (ReflectiveOperationException e) {
            e.printStackTrace();
            System.exit(1);
        }
        System.out.println("passed");
        System.exit(0);
    }

    /** Unconditional increments lose nothing under the lock. */
    static void lock() throws Exception {
        CuratorFramework admin = connect();
        admin.create().forPath("/count", bytes(0));
        AtomicInteger holders = new AtomicInteger();
        inParallel(4, () -> {
            CuratorFramework client = connect();
            InterProcessMutex mutex = new InterProcessMutex(client, "/lock");
            for (int i = 0; i < 20; i++) {
                mutex.acquire();
                expect("holders", holders.incrementAndGet(), 1);
                client.setData().forPath("/count", bytes(number(client.getData().forPath("/count")) + 1));
                holders.decrementAndGet();
                mutex.release();
            }
            return null;
        });
        expect("count", number(admin.getData().forPath("/count")), 80);
    }

    /** The lock of a client that falls silent passes on when the server expires its session. */
    static void expiry() throws Exception {
        CuratorFramework holder = connect(3);
        new InterProcessMutex(holder, "/lock").acquire();
        InterProcessMutex heir = new InterProcessMutex(connect(), "/lock");
        expect("acquired while held", heir.acquire(0, SECONDS), false);
        handle(holder).getTestable().injectSessionExpiration(); // abandons the session without closing it
        expect("acquired after the expiry", heir.acquire(PATIENCE_SECONDS, SECONDS), true);
    }

    /** Candidates lead one at a time, in the order they stood, as each leader's session ends. */
    static void election() throws Exception {
        List<CuratorFramework> clients = List.of(connect(), connect(), connect());
        List<LeaderLatch> latches = new ArrayList<>();
        for (CuratorFramework client : clients) {
            LeaderLatch latch = new LeaderLatch(client, "/election", "candidate " + latches.size());
            latches.add(latch);
            latch.start();
            waitFor(latch.getId() + " stands", () -> latch.getOurPath() != null);
        }
        for (int i = 0; i < latches.size(); i++) {
            expect("leads", latches.get(i).await(PATIENCE_SECONDS, SECONDS), true);
            for (LeaderLatch waiting : latches.subList(i + 1, latches.size())) {
                expect("leader", waiting.getLeader().getId(), "candidate " + i);
                expect("leads too", waiting.hasLeadership(), false);
            }
            clients.get(i).close();
        }
    }

    /** Competing consumers each get their items in order, and every item goes to one of them. */
    static void queue() throws Exception {
        int consumers = 3, share = 30;
        List<Integer> items = IntStream.range(0, consumers * share).boxed().toList();
        Future<?> producer = Executors.newSingleThreadExecutor().submit(() -> {
            SimpleDistributedQueue queue = new SimpleDistributedQueue(connect(), "/queue");
            for (int item : items) {
                queue.offer(bytes(item));
            }
            return null;
        });
        List<Integer> all = new CopyOnWriteArrayList<>();
        inParallel(consumers, () -> {
            SimpleDistributedQueue queue = new SimpleDistributedQueue(connect(), "/queue");
            List<Integer> taken = new ArrayList<>();
            while (taken.size() < share) {
                taken.add(number(queue.take()));
            }
            expect("order", taken, taken.stream().sorted().toList());
            return all.addAll(taken);
        });
        producer.get();
        expect("items", all.stream().sorted().toList(), items);
    }

    /** A CuratorCache, which rests on a recursive watch, converges after each round of random writes. */
    static void cache() throws Exception {
        CuratorFramework writer = connect();
        Map<String, Integer> nodes = new TreeMap<>(Map.of(writer.create().forPath("/tree", bytes(0)), 0));
        CuratorCache cache = CuratorCache.build(connect(), "/tree");
        cache.start();
        Random dice = new Random(1);
        for (int step = 1; step <= 300; step++) {
            String path = new ArrayList<>(nodes.keySet()).get(dice.nextInt(nodes.size()));
            boolean isLeaf = !path.equals("/tree") && nodes.keySet().stream().noneMatch(p -> p.startsWith(path + "/"));
            int roll = dice.nextInt(3);
            if (roll == 0) {
                nodes.put(writer.create().forPath(path + "/n" + step, bytes(step)), step);
            } else if (roll == 1 && isLeaf) {
                writer.delete().forPath(path);
                nodes.remove(path);
            } else {
                writer.setData().forPath(path, bytes(step));
                nodes.put(path, step);
            }
            if (step % 50 == 0) {
                waitFor("the cache matches the tree", () -> contents(cache).equals(nodes));
            }
        }
    }

    /** A session keeps its ephemeral node, its lock and its cache across a crash of the server. */
    static void restart() throws Exception {
        CuratorFramework holder = connect();
        long session = handle(holder).getSessionId();
        holder.create().withMode(CreateMode.EPHEMERAL).forPath("/mine", bytes(1));
        InterProcessMutex held = new InterProcessMutex(holder, "/lock");
        held.acquire();
        CuratorCache cache = CuratorCache.build(holder, "/mine");
        cache.start();
        waitFor("the cache is filled", () -> contents(cache).equals(Map.of("/mine", 1)));
        List<ConnectionState> states = new CopyOnWriteArrayList<>();
        holder.getConnectionStateListenable().addListener((client, state) -> states.add(state));

        System.out.println("restart");
        System.in.read();
        waitFor("the holder is back", () -> states.contains(ConnectionState.RECONNECTED));
        expect("session", handle(holder).getSessionId(), session);
        expect("owner", holder.checkExists().forPath("/mine").getEphemeralOwner(), session);
        CuratorFramework other = connect();
        other.setData().forPath("/mine", bytes(2));
        waitFor("the cache follows", () -> contents(cache).equals(Map.of("/mine", 2)));
        InterProcessMutex wanted = new InterProcessMutex(other, "/lock");
        expect("acquired while held", wanted.acquire(0, SECONDS), false);
        held.release();
        expect("acquired after the release", wanted.acquire(PATIENCE_SECONDS, SECONDS), true);
    }

    /** The server removes emptied containers and lapsed TTL nodes, and only those. */
    static void reaping() throws Exception {
        CuratorFramework client = connect();
        client.create().creatingParentContainersIfNeeded().forPath("/emptied/inner/child");
        client.create().creatingParentContainersIfNeeded().forPath("/occupied/child");
        client.create().withMode(CreateMode.CONTAINER).forPath("/unused");
        client.create().withTtl(3_600_000).withMode(CreateMode.PERSISTENT_WITH_TTL).forPath("/fresh");
        client.transaction().forOperations(
            client.transactionOp().create().withTtl(1).withMode(CreateMode.PERSISTENT_WITH_TTL).forPath("/parent"),
            client.transactionOp().create().forPath("/parent/child"));
        client.create().withTtl(200).withMode(CreateMode.PERSISTENT_SEQUENTIAL_WITH_TTL).forPath("/lapsed");
        client.delete().forPath("/emptied/inner/child");
        waitFor("the reaper has come", () -> client.getChildren().forPath("/").stream()
            .noneMatch(name -> name.equals("emptied") || name.startsWith("lapsed")));
        expect("survivors", client.getChildren().forPath("/").stream().sorted().toList(),
            List.of("fresh", "occupied", "parent", "unused", "zookeeper"));
        client.delete().forPath("/parent/child");
        waitFor("the childless TTL node is gone", () -> client.checkExists().forPath("/parent") == null);
    }

    private static CuratorFramework connect() throws InterruptedException {
        return connect(PATIENCE_SECONDS);
    }

    private static CuratorFramework connect(int timeoutSeconds) throws InterruptedException {
        int timeoutMs = timeoutSeconds * 1000;
        CuratorFramework client = CuratorFrameworkFactory.newClient(address, timeoutMs, timeoutMs, new RetryForever(50));
        client.start();
        expect("connected", client.blockUntilConnected(PATIENCE_SECONDS, SECONDS), true);
        return client;
    }

    private static ZooKeeper handle(CuratorFramework client) throws Exception {
        return client.getZookeeperClient().getZooKeeper();
    }

    private static Map<String, Integer> contents(CuratorCache cache) {
        return cache.stream().collect(Collectors.toMap(ChildData::getPath, node -> number(node.getData())));
    }

    private static <T> void inParallel(int count, Callable<T> job) throws Exception {
        var pool = Executors.newFixedThreadPool(count);
        for (Future<T> result : pool.invokeAll(Collections.nCopies(count, job), PATIENCE_SECONDS, SECONDS)) {
            result.get();
        }
    }

    private static void waitFor(String what, Callable<Boolean> condition) throws Exception {
        long start = System.nanoTime();
        while (!condition.call()) {
            if (System.nanoTime() - start > SECONDS.toNanos(PATIENCE_SECONDS)) {
                throw new AssertionError("gave up waiting until " + what);
            }
            Thread.sleep(10);
        }
    }

    private static void expect(String what, Object got, Object want) {
        if (!Objects.equals(got, want)) {
            throw new AssertionError(what + ": got " + got + ", want " + want);
        }
    }

    private static byte[] bytes(int number) {
        return Integer.toString(number).getBytes(UTF_8);
    }

    private static int number(byte[] data) {
        return Integer.parseInt(new String(data, UTF_8));
    }
}
