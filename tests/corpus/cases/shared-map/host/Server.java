package host;

import harness.Host;
import harness.Threads;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ExecutorService;

public class Server extends Host {
    public static Map<UUID, Object> defaults = new HashMap<>();

    private static final ExecutorService WORKERS = Threads.pool("worker-", 1);
    private static final ThreadLocal<Map<UUID, Object>> ATTRIBUTES = new ThreadLocal<>();

    @Override
    protected void boot() throws Exception {
        WORKERS.submit(() -> ATTRIBUTES.set(defaults)).get();
    }

    @Override
    protected void release(String pin) throws Exception {
        if (pin.equals("field")) {
            defaults = null;
        } else {
            WORKERS.submit(ATTRIBUTES::remove).get();
        }
    }
}
