package shop;

import harness.Plugin;
import host.Server;
import java.io.IOException;

public class App implements Plugin {
    public static final class Order {
        public int total = 64;
    }

    @Override
    public void start() throws IOException {
        Server.mapper.writeValueAsString(new Order());
    }
}
