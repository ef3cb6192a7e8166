package host;

import harness.Host;
import harness.Plugin;
import harness.Threads;
import java.util.concurrent.ForkJoinPool;

public class Server extends Host {
    @Override
    protected void started(Plugin plugin) {
        ForkJoinPool.commonPool().execute(Threads::idle);
    }

    @Override
    protected void release(String pin) {
        for (Thread thread : Thread.getAllStackTraces().keySet()) {
            if (thread.getName().startsWith("ForkJoinPool.commonPool")) {
                thread.setContextClassLoader(null);
            }
        }
    }
}
