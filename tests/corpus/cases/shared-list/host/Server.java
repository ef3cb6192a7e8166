package host;

import harness.Host;
import java.util.ArrayList;
import java.util.List;

public class Server extends Host {
    public static List<Object> listeners = new ArrayList<>();
    static List<Object> subscribers = listeners;

    @Override
    protected void release(String pin) {
        if (pin.equals("listeners")) {
            listeners = null;
        } else {
            subscribers = null;
        }
    }
}
