package host;

import harness.TomcatHost;
import java.util.ArrayList;
import java.util.List;

public class Server extends TomcatHost {
    public static final List<Object> LISTENERS = new ArrayList<>();

    @Override
    protected void release(String pin) {
        LISTENERS.clear();
    }
}
