package host;

import harness.Host;
import harness.Plugin;
import java.lang.reflect.Field;
import javax.imageio.ImageIO;

public class Server extends Host {
    @Override
    protected void started(Plugin plugin) {
        ImageIO.getCacheDirectory();
    }

    @Override
    protected void release(String pin) throws ReflectiveOperationException {
        Class<?> type = Class.forName("sun.awt.AppContext");
        Object context = type.getMethod("getAppContext").invoke(null);
        Object queueKey = type.getField("EVENT_QUEUE_KEY").get(null);
        clear(context, "contextClassLoader");
        clear(type.getMethod("get", Object.class).invoke(context, queueKey), "classLoader");
    }

    private static void clear(Object owner, String name) throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(name);
        field.setAccessible(true);
        field.set(owner, null);
    }
}
