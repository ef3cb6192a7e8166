package host;

import harness.OsgiHost;
import java.util.ArrayList;
import java.util.List;

public class Server extends OsgiHost {
    public static final List<Object> LISTENERS = new ArrayList<>();

    @Override
    protected void release(String pin) {
        LISTENERS.clear();
    }
}
