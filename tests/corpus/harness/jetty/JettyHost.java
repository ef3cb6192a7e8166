package harness;

import java.io.File;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.HandlerCollection;
import org.eclipse.jetty.webapp.WebAppContext;

/** Embedded Jetty 9: a new generation is a restart of the same context and a few HTTP requests. */
public class JettyHost extends Host {
    private static final int REQUESTS = 4;

    private final Server jetty = new Server();
    private final ServerConnector connector = new ServerConnector(jetty, 1, 1);
    private final HandlerCollection contexts = new HandlerCollection(true);
    private final WebAppContext shop = new WebAppContext();

    @Override
    protected void boot() throws Exception {
        connector.setHost(Http.LOOPBACK);
        jetty.addConnector(connector);
        jetty.setHandler(contexts);
        jetty.start();
        shop.setContextPath("/shop");
        shop.setWar(new File("apps/shop").getAbsolutePath());
        shop.setTempDirectory(new File("jetty").getAbsoluteFile());
        shop.setDefaultsDescriptor(null);
        shop.setThrowUnavailableOnStartupException(true);
        contexts.addHandler(shop);
    }

    @Override
    protected ClassLoader deploy() throws Exception {
        shop.start();
        for (int i = 0; i < REQUESTS; i++) {
            Http.get(connector.getLocalPort(), "/shop/");
        }
        return shop.getClassLoader();
    }

    @Override
    protected void undeploy() throws Exception {
        shop.stop();
    }
}
