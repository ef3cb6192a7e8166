package shop;

import org.osgi.framework.BundleActivator;
import org.osgi.framework.BundleContext;

public class App implements BundleActivator {
    static final class Checkout {}

    @Override
    public void start(BundleContext context) {
        context.registerService(Object.class, new Checkout(), null);
    }

    @Override
    public void stop(BundleContext context) {}
}
