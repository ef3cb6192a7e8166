package host;

import harness.Host;
import harness.Threads;
import java.util.ArrayList;
import java.util.List;

public class Server extends Host {
    public static final EventBus BUS = EventBus.INSTANCE;
    static final EventBus DEFAULT_BUS = BUS;

    public static final class EventBus implements Runnable {
        static final EventBus INSTANCE = new EventBus();

        public final List<Object> orderListeners = new ArrayList<>();
        public final List<Object> stockListeners = new ArrayList<>();

        @Override
        public void run() {
            Threads.idle();
            orderListeners.clear();
        }
    }

    @Override
    protected void boot() {
        new Thread(BUS, "event-dispatcher").start();
    }

    @Override
    protected void release(String pin) {
        (pin.equals("orders") ? BUS.orderListeners : BUS.stockListeners).clear();
    }
}
