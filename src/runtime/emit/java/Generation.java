package harness;

import java.io.File;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.jar.JarFile;
import java.util.stream.Stream;

/** One deployment of an app: it prints what the app's actions give, and knows how to undo them. */
public final class Generation {
    public interface Undo {
        void run() throws Exception;
    }

    public final ScenarioLoader loader;
    public boolean keepsContextLoader;
    Application app;
    private final String name;
    private final int number;
    private final Map<String, List<Undo>> undos = new HashMap<>();
    /** By list, which is held weakly, or this would be a second pin of all that is in it. */
    private final Map<WeakReference<Object>, List<Object>> added = new HashMap<>();
    private String action;

    Generation(String name, int number, ScenarioLoader loader) {
        this.name = name;
        this.number = number;
        this.loader = loader;
    }

    /** Whether the action applies. Each pair of numbers is a range of generations. */
    public boolean begin(String action, int... ranges) {
        this.action = action;
        boolean applies = ranges.length == 0;
        for (int i = 0; i < ranges.length; i += 2) {
            applies |= ranges[i] <= number && number <= ranges[i + 1];
        }
        return applies;
    }

    public void report(Object outcome) {
        System.out.println("[" + Container.cycle + "] " + name + ": " + action + " => " + outcome);
    }

    /** Remembers how to undo something. */
    public void on(String undoing, Undo undo) {
        undos.computeIfAbsent(undoing, unused -> new ArrayList<>()).add(undo);
    }

    public void undo(String undoing) throws Exception {
        for (Undo undo : undos.getOrDefault(undoing, new ArrayList<>())) {
            undo.run();
        }
        undos.remove(undoing);
    }

    public void add(List<Object> list, Object value) {
        if (value != null) {
            list.add(value);
            addedTo(list).add(value);
        }
    }

    /** Removes what this generation added. */
    public void removeFrom(List<Object> list) {
        for (Object value : addedTo(list)) {
            int position = list.size() - 1;
            while (list.get(position) != value) {
                position--;
            }
            list.remove(position);
        }
        addedTo(list).clear();
    }

    private List<Object> addedTo(List<Object> list) {
        WeakReference<Object> key = added.keySet().stream()
                .filter(known -> known.get() == list).findAny().orElse(new WeakReference<>(list));
        return added.computeIfAbsent(key, unused -> new ArrayList<>());
    }

    public void start(Thread thread) {
        thread.start();
        on("threads", () -> {
            thread.interrupt();
            thread.join();
        });
    }

    /** Loads every class on the app's own path, and returns how many failed. */
    public int loadAll() throws Exception {
        TreeSet<String> files = new TreeSet<>();
        for (String entry : Container.UNITS.get(name).path) {
            Path root = new File(entry).toPath();
            if (Files.isDirectory(root)) {
                try (Stream<Path> all = Files.walk(root)) {
                    all.forEach(file -> files.add(root.relativize(file).toString().replace('\\', '/')));
                }
            } else {
                try (JarFile jar = new JarFile(entry)) {
                    jar.stream().forEach(file -> files.add(file.getName()));
                }
            }
        }
        int failed = 0;
        for (String file : files) {
            if (file.matches("(?!META-INF/|module-info)[^.]*\\.class")) {
                try {
                    Class.forName(file.substring(0, file.length() - 6).replace('/', '.'), false, loader);
                } catch (ClassNotFoundException | LinkageError | SecurityException failure) {
                    failed++;
                }
            }
        }
        return failed;
    }
}
