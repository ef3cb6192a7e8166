package host;

import harness.Host;
import javax.imageio.spi.IIORegistry;

public class Server extends Host {
    @Override
    protected void boot() {
        IIORegistry.getDefaultInstance();
    }
}
