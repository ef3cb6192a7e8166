package shop;

import harness.Plugin;
import host.Server;
import java.util.UUID;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.appender.AbstractAppender;

public class App implements Plugin {
    private static final Appender APPENDER = new AuditAppender();

    static final class AuditAppender extends AbstractAppender {
        AuditAppender() {
            super("audit-" + UUID.randomUUID(), null, null, true, null);
        }

        @Override
        public void append(LogEvent event) {}
    }

    @Override
    public void start() {
        APPENDER.start();
        Server.LOGGING.getRootLogger().addAppender(APPENDER);
    }

    public static void release(String pin) {
        if (pin.equals("logger")) {
            Server.LOGGING.getRootLogger().removeAppender(APPENDER);
        } else {
            Server.LOGGING.getConfiguration().getAppenders().remove(APPENDER.getName());
        }
    }
}
