package host;

import harness.Host;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

public class Server extends Host {
    private static final CountDownLatch BUSY = new CountDownLatch(1);
    private static final CountDownLatch DUMPED = new CountDownLatch(1);

    private static final class SlowToFinalize {
        @Override
        protected void finalize() throws InterruptedException {
            BUSY.countDown();
            DUMPED.await();
        }
    }

    @Override
    protected void boot() throws InterruptedException {
        new SlowToFinalize();
        do {
            System.gc();
        } while (!BUSY.await(100, TimeUnit.MILLISECONDS));
    }

    @Override
    protected void dumped() {
        DUMPED.countDown();
    }
}
