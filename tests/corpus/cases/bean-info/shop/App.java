package shop;

import harness.Plugin;
import java.beans.Introspector;

public class App implements Plugin {
    public static final class Order {
        public int getTotal() {
            return 64;
        }
    }

    @Override
    public void start() throws Exception {
        Introspector.getBeanInfo(Order.class);
    }
}
