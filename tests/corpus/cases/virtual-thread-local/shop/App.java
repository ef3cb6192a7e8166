package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    private static final ThreadLocal<RequestContext> CURRENT = new ThreadLocal<>();

    static final class RequestContext {}

    @Override
    public void start() throws Exception {
        Server.WORKERS.submit(() -> CURRENT.set(new RequestContext())).get();
    }

    public static void release(String pin) throws Exception {
        Server.WORKERS.submit(CURRENT::remove).get();
    }
}
