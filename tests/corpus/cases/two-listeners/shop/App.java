package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    static final class OrderListener {}

    static final class StockListener {}

    @Override
    public void start() {
        Server.LISTENERS.add(new OrderListener());
        Server.LISTENERS.add(new StockListener());
    }
}
