package shop;

import harness.Plugin;
import host.Server;
import java.net.URL;
import java.net.URLClassLoader;

public class App implements Plugin {
    @Override
    public void start() {
        Server.SCRIPT_LOADERS.add(new URLClassLoader(new URL[0], App.class.getClassLoader()));
    }
}
