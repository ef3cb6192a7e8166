package host;

import harness.Host;
import java.util.ArrayList;
import java.util.List;

public class Server extends Host {
    public static final List<ClassLoader> SCRIPT_LOADERS = new ArrayList<>();

    @Override
    protected void release(String pin) {
        SCRIPT_LOADERS.clear();
    }
}
