package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    @Override
    public void start() {
        Server.Signals.prepare();
    }
}
