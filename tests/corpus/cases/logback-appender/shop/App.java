package shop;

import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import harness.Plugin;
import host.Server;

public class App implements Plugin {
    private static final AuditAppender APPENDER = new AuditAppender();

    static final class AuditAppender extends AppenderBase<ILoggingEvent> {
        @Override
        protected void append(ILoggingEvent event) {}
    }

    @Override
    public void start() {
        APPENDER.start();
        Server.ROOT.addAppender(APPENDER);
    }

    public static void release(String pin) {
        Server.ROOT.detachAppender(APPENDER);
    }
}
