package host;

import harness.Host;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

public class Server extends Host {
    public static final ExecutorService WORKERS =
            Executors.newFixedThreadPool(1, new DefaultThreadFactory("event-loop"));

    @Override
    protected void boot() throws Exception {
        WORKERS.submit(() -> {}).get();
    }
}
