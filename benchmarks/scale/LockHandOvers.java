import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.retry.RetryOneTime;

/** LockHandOvers ADDRESS PATH CONTENDERS WARMUP_MS MEASURE_MS prints how often a second the lock is taken. */
public final class LockHandOvers {
    private static final AtomicInteger holders = new AtomicInteger();
    private static final AtomicLong taken = new AtomicLong();

    public static void main(String[] args) throws Exception {
        for (int i = Integer.parseInt(args[2]); i > 0; i--) {
            CuratorFramework client = CuratorFrameworkFactory.newClient(args[0], new RetryOneTime(0));
            client.start();
            client.blockUntilConnected();
            new Thread(() -> contend(new InterProcessMutex(client, args[1]))).start();
        }
        Thread.sleep(Long.parseLong(args[3]));
        long start = System.nanoTime(), before = taken.get();
        do {
            Thread.sleep(Long.parseLong(args[4]));
        } while (taken.get() == before);
        System.out.println((taken.get() - before) * 1e9 / (System.nanoTime() - start));
        System.exit(0);
    }

    private static void contend(InterProcessMutex mutex) {
        try {
            while (true) {
                mutex.acquire();
                if (holders.incrementAndGet() != 1) {
                    throw new IllegalStateException("two sessions hold the lock");
                }
                taken.incrementAndGet();
                Thread.yield();
                holders.decrementAndGet();
                mutex.release();
            }
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }
}
