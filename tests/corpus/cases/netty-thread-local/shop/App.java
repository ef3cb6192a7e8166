package shop;

import harness.Plugin;
import host.Server;
import io.netty.util.concurrent.FastThreadLocal;

public class App implements Plugin {
    private static final FastThreadLocal<RequestContext> CURRENT = new FastThreadLocal<>();

    static final class RequestContext {}

    @Override
    public void start() throws Exception {
        Server.WORKERS.submit(() -> CURRENT.set(new RequestContext())).get();
    }

    public static void release(String pin) throws Exception {
        Server.WORKERS.submit(() -> CURRENT.remove()).get();
    }
}
