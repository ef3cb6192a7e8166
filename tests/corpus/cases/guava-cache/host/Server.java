package host;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import harness.Host;

public class Server extends Host {
    public static final Cache<Class<?>, Object> RENDERERS =
            CacheBuilder.newBuilder().weakKeys().maximumSize(100).build();

    @Override
    protected void release(String pin) {
        RENDERERS.invalidateAll();
    }
}
