package shop;

import harness.Plugin;
import host.Server;
import java.util.concurrent.TimeUnit;
import org.apache.logging.log4j.LogManager;
import org.apache.logging.log4j.core.LifeCycle;
import org.apache.logging.log4j.core.impl.Log4jContextFactory;

public class App implements Plugin {
    @Override
    public void start() throws Exception {
        Server.WORKERS.submit(() -> LogManager.getLogger(App.class).error("{} sold out", "tea"))
                .get();
    }

    @Override
    public void stop() throws Exception {
        Server.WORKERS.submit(() -> LogManager.shutdown()).get();
    }

    public static void release(String pin) throws InterruptedException {
        if (pin.equals("hook")) {
            Log4jContextFactory factory = (Log4jContextFactory) LogManager.getFactory();
            ((LifeCycle) factory.getShutdownCallbackRegistry()).stop();
        } else {
            Server.WORKERS.shutdown();
            Server.WORKERS.awaitTermination(1, TimeUnit.MINUTES);
        }
    }
}
