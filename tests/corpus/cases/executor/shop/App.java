package shop;

import harness.Plugin;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

public class App implements Plugin {
    private static final ExecutorService MAILER = Executors.newFixedThreadPool(1);

    @Override
    public void start() throws Exception {
        MAILER.submit(() -> {}).get();
    }

    public static void release(String pin) throws InterruptedException {
        MAILER.shutdownNow();
        MAILER.awaitTermination(1, TimeUnit.MINUTES);
    }
}
