package host;

import harness.Host;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Server extends Host {
    public static final ExecutorService WORKERS =
            Executors.newFixedThreadPool(1, Thread.ofVirtual().name("virtual-worker").factory());

    @Override
    protected void boot() throws Exception {
        WORKERS.submit(() -> {}).get();
    }
}
