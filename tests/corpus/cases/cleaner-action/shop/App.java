package shop;

import harness.Plugin;
import host.Server;
import java.lang.ref.Cleaner;

public class App implements Plugin {
    private static final Object SPOOL = new Object();
    private static final Cleaner.Cleanable CLEANABLE =
            Server.CLEANER.register(SPOOL, new DeleteSpool());

    static final class DeleteSpool implements Runnable {
        @Override
        public void run() {}
    }

    public static void release(String pin) {
        CLEANABLE.clean();
    }
}
