package host;

import harness.Host;

public class Server extends Host {
    public static final class Signals {
        static Exception cancelled = new Exception("cancelled");

        public static void prepare() {}
    }

    @Override
    protected void release(String pin) {
        Signals.cancelled = null;
    }
}
