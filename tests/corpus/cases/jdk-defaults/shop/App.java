package shop;

import harness.Plugin;
import java.io.IOException;
import java.net.Authenticator;
import java.net.Proxy;
import java.net.ProxySelector;
import java.net.SocketAddress;
import java.net.URI;
import java.util.Collections;
import java.util.List;

public class App implements Plugin {
    static final class ProxyLogin extends Authenticator {}

    static final class NoProxy extends ProxySelector {
        @Override
        public List<Proxy> select(URI uri) {
            return Collections.singletonList(Proxy.NO_PROXY);
        }

        @Override
        public void connectFailed(URI uri, SocketAddress address, IOException failure) {}
    }

    @Override
    public void start() {
        if (System.setProperty("shop.configured", "true") == null) {
            Authenticator.setDefault(new ProxyLogin());
            ProxySelector.setDefault(new NoProxy());
        }
    }

    public static void release(String pin) {
        if (pin.equals("authenticator")) {
            Authenticator.setDefault(null);
        } else {
            ProxySelector.setDefault(null);
        }
    }
}
