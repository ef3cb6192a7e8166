package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    static final class Tenant {}

    @Override
    public void start() {
        Server.TENANT.set(new Tenant());
    }
}
