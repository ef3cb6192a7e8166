package shop;

import harness.Plugin;
import org.apache.commons.logging.LogFactory;

public class App implements Plugin {
    @Override
    public void start() {
        LogFactory.getLog(App.class).info("shop is open");
    }
}
