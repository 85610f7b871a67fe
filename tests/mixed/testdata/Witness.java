import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryForever;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.Watcher.Event.EventType;

/**
 * Curator clients that write under one lock while their servers are replaced: Witness CONNECT_STRING.
 * For each line of input it prints "ok" once every client has written again and has lost nothing.
 * At the end of the input it fires the watches that were set at the start, and prints "passed".
 */
public final class Witness extends Thread {
    private static final AtomicInteger holders = new AtomicInteger();

    private final CuratorFramework client;
    private final long session;
    private final String ephemeral;
    private final List<String> acknowledged = new CopyOnWriteArrayList<>();
    private final CountDownLatch watchFired = new CountDownLatch(1);

    public static void main(String[] args) {
        Thread.setDefaultUncaughtExceptionHandler((thread, e) -> fail(e));
        try {
            List<Witness> all = new ArrayList<>();
            for (int i = 0; i < 4; i++) {
                all.add(new Witness(args[0]));
                all.get(i).start();
            }
            for (BufferedReader in = new BufferedReader(new InputStreamReader(System.in)); in.readLine() != null; ) {
                for (Witness w : all) {
                    w.checkNothingIsLost();
                }
                System.out.println("ok");
            }
            all.get(0).client.create().forPath("/signal");
            for (Witness w : all) {
                require(w.watchFired.await(60, SECONDS), "a watch was lost");
            }
            System.out.println("passed");
            System.exit(0);
        } catch (Exception e) {
            fail(e);
        }
    }

    private Witness(String servers) throws Exception {
        client = CuratorFrameworkFactory.builder().connectString(servers).ensembleTracker(false)
                .sessionTimeoutMs(60_000).connectionTimeoutMs(60_000).retryPolicy(new RetryForever(50)).build();
        client.getConnectionStateListenable().addListener((c, state) -> require(state != ConnectionState.LOST, "a session expired"));
        client.start();
        client.blockUntilConnected();
        session = client.getZookeeperClient().getZooKeeper().getSessionId();
        ephemeral = client.create().withMode(CreateMode.EPHEMERAL_SEQUENTIAL).forPath("/witness-");
        client.checkExists().usingWatcher((Watcher) event -> {
            if (event.getType() == EventType.NodeCreated) {
                watchFired.countDown();
            }
        }).forPath("/signal");
    }

    @Override
    public void run() {
        InterProcessMutex lock = new InterProcessMutex(client, "/lock");
        try {
            while (true) {
                lock.acquire();
                require(holders.incrementAndGet() == 1, "two clients hold the lock");
                acknowledged.add(client.create().creatingParentsIfNeeded().withMode(CreateMode.PERSISTENT_SEQUENTIAL).forPath("/marks/m"));
                holders.decrementAndGet();
                lock.release();
            }
        } catch (Exception e) {
            fail(e);
        }
    }

    private void checkNothingIsLost() throws Exception {
        int before = acknowledged.size();
        for (long deadline = System.nanoTime() + SECONDS.toNanos(90); acknowledged.size() < before + 3; Thread.sleep(10)) {
            require(System.nanoTime() < deadline, "a client has stopped writing");
        }
        List<String> marks = new ArrayList<>(acknowledged);
        HashSet<String> stored = new HashSet<>(client.getChildren().forPath("/marks"));
        for (String mark : marks) {
            require(stored.contains(mark.substring("/marks/".length())), mark + " was lost");
        }
        require(new HashSet<>(marks).size() == marks.size(), "a sequence number was given twice");
        require(client.getZookeeperClient().getZooKeeper().getSessionId() == session, "a session was replaced");
        require(client.checkExists().forPath(ephemeral).getEphemeralOwner() == session, "an ephemeral node changed its owner");
    }

    private static void require(boolean holds, String otherwise) {
        if (!holds) {
            fail(new AssertionError(otherwise));
        }
    }

    private static void fail(Throwable cause) {
        cause.printStackTrace();
        Runtime.getRuntime().halt(1);
    }
}
