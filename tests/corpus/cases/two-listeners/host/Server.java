package host;

import harness.Host;
import java.util.ArrayList;
import java.util.List;

public class Server extends Host {
    public static final List<Object> LISTENERS = new ArrayList<>();

    @Override
    protected void release(String pin) {
        LISTENERS.removeIf(listener -> listener.getClass().getName().endsWith(pin));
    }
}
