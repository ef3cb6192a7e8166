package harness;

import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Delegates parent first, as a Tomcat webapp does, or as an OSGi bundle does. */
public final class ScenarioLoader extends URLClassLoader {
    private static final String FILTER = "(API\\.(annotation|el|servlet(?!\\.jsp\\.jstl\\.)|websocket"
            + "|security\\.auth\\.message)|javax\\.websocket|org\\.apache\\.(el|catalina|jasper|juli"
            + "|tomcat(?!\\.jdbc\\.)|naming|coyote))\\..*";

    final String label;
    private final String style;
    private final Pattern filter;
    private final Map<String, ClassLoader> wires = new HashMap<>();
    volatile boolean isEarlier;

    ScenarioLoader(Container.Unit unit) throws IOException {
        super(/*NAME*/urls(unit.path), Container.loader(unit.parent));
        label = unit.name;
        style = unit.style;
        filter = Pattern.compile(FILTER.replace("API", style.equals("WebappJavax") ? "javax" : "jakarta"));
        for (int i = 0; i < unit.imports.length; i += 2) {
            wires.put(unit.imports[i], Container.loader(unit.imports[i + 1]));
        }
    }

    private static URL[] urls(String[] path) throws IOException {
        URL[] urls = new URL[path.length];
        for (int i = 0; i < path.length; i++) {
            urls[i] = new File(path[i]).toURI().toURL();
        }
        return urls;
    }

    @Override
    protected synchronized Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
        Class<?> found = name.startsWith("harness.") ? Class.forName(name) : findLoadedClass(name);
        ClassLoader jdk = ClassLoader.getSystemClassLoader().getParent();
        ClassLoader[] order = {getParent(), this};
        if (style.equals("Osgi")) {
            String pack = name.substring(0, Math.max(0, name.lastIndexOf('.')));
            order = new ClassLoader[] {name.startsWith("java.") ? getParent() : wires.getOrDefault(pack, this)};
        } else if (style.startsWith("Webapp") && found == null) {
            boolean isJdks = jdk.getResource(name.replace('.', '/') + ".class") != null;
            boolean isFiltered = filter.matcher(name).matches();
            order = new ClassLoader[] {isJdks ? jdk : null, isFiltered ? getParent() : null, this, getParent()};
        }
        for (int i = 0; found == null && i < order.length; i++) {
            try {
                found = order[i] == null ? null : order[i] == this ? findOwn(name) : order[i].loadClass(name);
            } catch (ClassNotFoundException tryTheNext) {
                continue;
            }
        }
        if (found == null) {
            throw new ClassNotFoundException(name);
        }
        return found;
    }

    /** A bundle that is still wired to a closed one can go on loading from it. */
    private Class<?> findOwn(String name) throws ClassNotFoundException {
        if (!isEarlier) {
            return findClass(name);
        }
        try (URLClassLoader reopened = new URLClassLoader(getURLs(), null)) {
            URL file = reopened.findResource(name.replace('.', '/') + ".class");
            if (file == null) {
                throw new ClassNotFoundException(name);
            }
            return define(name, Jvm.read(file));
        } catch (IOException failure) {
            throw new ClassNotFoundException(name, failure);
        }
    }

    public Class<?> define(String name, byte[] bytes) {
        return defineClass(name, bytes, 0, bytes.length);
    }

    @Override
    public void close() throws IOException {
        isEarlier = true;
        super.close();
    }
}
