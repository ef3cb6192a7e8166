package shop;

import harness.Plugin;
import org.apache.commons.logging.LogFactory;
import org.apache.commons.logging.impl.NoOpLog;

public class App implements Plugin {
    public static final class ShopLog extends NoOpLog {
        public ShopLog(String name) {}
    }

    @Override
    public void start() {
        LogFactory.getFactory()
                .setAttribute("org.apache.commons.logging.Log", ShopLog.class.getName());
        LogFactory.getLog(App.class).info("shop is open");
    }

    public static void release(String pin) {
        LogFactory.release(App.class.getClassLoader());
    }
}
