package shop;

import harness.Plugin;
import java.lang.reflect.Field;
import java.net.URL;
import java.net.URLStreamHandler;
import java.net.URLStreamHandlerFactory;

public class App implements Plugin {
    static final class AssetUrls implements URLStreamHandlerFactory {
        @Override
        public URLStreamHandler createURLStreamHandler(String protocol) {
            return null;
        }
    }

    @Override
    public void start() {
        if (System.setProperty("shop.configured", "true") == null) {
            URL.setURLStreamHandlerFactory(new AssetUrls());
        }
    }

    public static void release(String pin) throws ReflectiveOperationException {
        Field factory = URL.class.getDeclaredField("factory");
        factory.setAccessible(true);
        factory.set(null, null);
    }
}
