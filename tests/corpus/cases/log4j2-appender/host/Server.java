package host;

import harness.Host;
import org.apache.logging.log4j.core.LoggerContext;

public class Server extends Host {
    public static final LoggerContext LOGGING = LoggerContext.getContext(false);
}
