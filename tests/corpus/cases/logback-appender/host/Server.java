package host;

import ch.qos.logback.classic.Logger;
import harness.Host;
import org.slf4j.LoggerFactory;

public class Server extends Host {
    public static final Logger ROOT = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);
}
