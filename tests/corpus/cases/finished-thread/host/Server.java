package host;

import harness.Host;
import harness.Plugin;
import java.util.ArrayList;
import java.util.List;

public class Server extends Host {
    private static final List<Thread> WARM_UPS = new ArrayList<>();

    @Override
    protected void started(Plugin plugin) throws InterruptedException {
        Thread thread = new Thread("warm-up");
        WARM_UPS.add(thread);
        thread.start();
        thread.join();
    }

    @Override
    protected void release(String pin) {
        WARM_UPS.clear();
    }
}
