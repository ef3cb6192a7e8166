package host;

import harness.JBossModulesHost;
import java.util.ArrayList;
import java.util.List;

public class Server extends JBossModulesHost {
    public static final List<Object> LISTENERS = new ArrayList<>();

    @Override
    protected void release(String pin) {
        LISTENERS.clear();
    }
}
