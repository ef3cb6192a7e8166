package shop;

import host.Server;
import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

public class App implements BundleActivator {
    static final class StockListener {}

    @Override
    public void start(BundleContext context) {
        Server.LISTENERS.add(new StockListener());
    }

    @Override
    public void stop(BundleContext context) {}
}
