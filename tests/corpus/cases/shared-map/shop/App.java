package shop;

import harness.Plugin;
import host.Server;
import java.util.UUID;

public class App implements Plugin {
    static final class Customer {}

    @Override
    public void start() {
        Server.defaults.put(UUID.randomUUID(), new Customer());
    }
}
