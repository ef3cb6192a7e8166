import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.net.*;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CountDownLatch;

/** Heaps that are extreme in one way each. Runs on JDK 8 and later. See README.md. */
public class Extremes {
    public static class Plugin { public static Object previous; public Object next; }

    static class Vertex { Vertex[] edges = new Vertex[8]; Object value; }

    static final Map<Integer, Object> REGISTRY = new HashMap<>();
    static final ThreadLocal<Object> CURRENT = new ThreadLocal<>();
    static byte[] pluginBytes;

    /** A closed loader's own copy of Plugin. */
    static Class<?> stalePlugin() throws Exception {
        class Loader extends URLClassLoader {
            Loader() { super(new URL[0], null); }
            Class<?> plugin() { return defineClass(null, pluginBytes, 0, pluginBytes.length); }
        }
        try (Loader loader = new Loader()) {
            return loader.plugin();
        }
    }

    static Object instance(Class<?> plugin) throws Exception {
        return plugin.getConstructor().newInstance();
    }

    /** Each vertex has random edges, and an object of the plugin's. */
    static Vertex graph(Class<?> plugin, int count) throws Exception {
        Vertex[] all = new Vertex[count];
        Arrays.setAll(all, i -> new Vertex());
        Random random = new Random(1);
        for (Vertex vertex : all) {
            Arrays.setAll(vertex.edges, i -> all[random.nextInt(count)]);
            vertex.value = instance(plugin);
        }
        return all[0];
    }

    static void build(String shape, int count) throws Exception {
        Class<?> plugin = stalePlugin();
        if (shape.equals("graph")) {
            REGISTRY.put(0, graph(plugin, count));
            return;
        }
        Object one = instance(plugin);
        CountDownLatch started = new CountDownLatch(count), never = new CountDownLatch(1);
        for (int i = 0; i < count; i++) {
            switch (shape) {
                case "entries": REGISTRY.put(i, instance(plugin)); break;
                case "loaders": REGISTRY.put(i, instance(stalePlugin())); break;
                case "chain":
                    Class<?> next = stalePlugin();
                    next.getField("previous").set(null, REGISTRY.put(0, instance(next)));
                    break;
                case "virtual":
                    Runnable task = () -> {
                        CURRENT.set(one);
                        started.countDown();
                        try { never.await(); } catch (InterruptedException stop) { }
                    };
                    REGISTRY.put(i, Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task));
                    break;
                case "records":
                    REGISTRY.put(i, i == 0 ? one : new ArrayList<>(Arrays.asList("record-" + i, new long[4], REGISTRY.get(i / 2 + 1))));
                    break;
                default: throw new IllegalArgumentException(shape);
            }
        }
        if (shape.equals("virtual")) started.await();
    }

    public static void main(String[] args) throws Exception {
        pluginBytes = Files.readAllBytes(Paths.get(Extremes.class.getResource("Extremes$Plugin.class").toURI()));
        build(args[0], Integer.parseInt(args[1]));
        if (args.length > 3) {
            String jcmd = Paths.get(System.getProperty("java.home"), "bin", "jcmd").toString();
            String pid = ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
            System.exit(new ProcessBuilder(jcmd, pid, "GC.heap_dump", args[3], args[2]).start().waitFor());
        }
        ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[2], true);
    }
}
