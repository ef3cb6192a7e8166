package host;

import harness.Host;
import harness.Plugin;
import harness.Threads;

public class Server extends Host {
    public static final ThreadLocal<Object> TENANT = new InheritableThreadLocal<>();

    @Override
    protected void started(Plugin plugin) {
        Thread thread = new Thread(Threads::idle, "audit-writer");
        thread.setContextClassLoader(null);
        thread.start();
        TENANT.remove();
    }

    @Override
    protected void release(String pin) throws InterruptedException {
        Threads.end("audit-writer");
    }
}
