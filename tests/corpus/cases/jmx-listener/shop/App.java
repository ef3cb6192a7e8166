package shop;

import harness.Plugin;
import java.lang.management.ManagementFactory;
import javax.management.Notification;
import javax.management.NotificationEmitter;
import javax.management.NotificationListener;

public class App implements Plugin {
    private static final NotificationEmitter MEMORY =
            (NotificationEmitter) ManagementFactory.getMemoryMXBean();
    private static final NotificationListener ALARM = new LowMemoryAlarm();

    static final class LowMemoryAlarm implements NotificationListener {
        @Override
        public void handleNotification(Notification notification, Object handback) {}
    }

    @Override
    public void start() {
        MEMORY.addNotificationListener(ALARM, null, null);
    }

    public static void release(String pin) throws Exception {
        MEMORY.removeNotificationListener(ALARM);
    }
}
