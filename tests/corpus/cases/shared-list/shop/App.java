package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    static final class StockListener {}

    @Override
    public void start() {
        Server.listeners.add(new StockListener());
    }
}
