/* A slow holder of a monitor among brief ones. With the argument "reentrant" it is a ReentrantLock.
 * Truth: "slow" causes nearly all the waiting, asleep in flush. The "brief" ones wait in lookup. The "idle" threads wait
 * for good, in Object.wait and on a queue, as do most of the JVM's own. */
import java.util.Arrays;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.ReentrantLock;

public class SlowMonitor {
    interface Job {
        void run() throws InterruptedException;
    }

    static final Object table = new Object();
    static final ReentrantLock lock = new ReentrantLock();
    static boolean isReentrant;
    static volatile long count;

    static void flush() throws InterruptedException {
        if (isReentrant) {
            lock.lock();
            Thread.sleep(30);
            lock.unlock();
            return;
        }
        synchronized (table) {
            Thread.sleep(30);
        }
    }

    static void lookup() {
        if (isReentrant) {
            lock.lock();
            count++;
            lock.unlock();
            return;
        }
        synchronized (table) {
            count++;
        }
    }

    static void repeat(String name, int restMs, Job job) {
        Thread thread = new Thread(() -> {
            try {
                for (;;) {
                    job.run();
                    Thread.sleep(restMs);
                }
            } catch (InterruptedException e) {
                System.exit(1);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
    }

    public static void main(String[] arguments) throws InterruptedException {
        isReentrant = Arrays.asList(arguments).contains("reentrant");
        repeat("slow", 10, SlowMonitor::flush);
        for (int i = 0; i < 3; i++)
            repeat("brief", 1, SlowMonitor::lookup);
        repeat("idle", 0, () -> new LinkedBlockingQueue<Object>().take());
        repeat("idle", 0, () -> {
            Object signal = new Object();
            synchronized (signal) {
                signal.wait();
            }
        });
        System.out.println("ready");
        Thread.sleep((long) (1000 * Double.parseDouble(arguments.length > 0 ? arguments[0] : "2")));
        System.out.println("done=1");
    }
}
