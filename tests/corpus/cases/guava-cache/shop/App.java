package shop;

import harness.Plugin;
import host.Server;

public class App implements Plugin {
    static final class PageRenderer {}

    @Override
    public void start() {
        Server.RENDERERS.put(App.class, new PageRenderer());
    }
}
