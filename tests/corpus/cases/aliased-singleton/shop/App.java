package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    static final class OrderListener {}

    static final class StockListener {}

    @Override
    public void start() {
        Server.BUS.orderListeners.add(new OrderListener());
        Server.BUS.stockListeners.add(new StockListener());
    }
}
