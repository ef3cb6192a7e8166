package host;

import harness.Host;
import harness.Plugin;
import java.io.File;

public class Server extends Host {
    private static Plugin outlet;

    @Override
    protected void boot() throws Exception {
        ClassLoader loader = newLoader("outlet", new File("apps/shop").listFiles());
        outlet = (Plugin) loader.loadClass("shop.App").getConstructor().newInstance();
        outlet.start();
        Class.forName("shop.Catalog", true, loader);
    }
}
