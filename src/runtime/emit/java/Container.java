package harness;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.lang.management.ManagementFactory;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Deploys the apps, redeploys them, and prints which generations the JVM still has. */
public final class Container {
    public static final ScheduledThreadPoolExecutor SCHEDULER = new ScheduledThreadPoolExecutor(1);
    static final Map<String, Unit> UNITS = new LinkedHashMap<>();
    static final List<WeakReference<Class<?>>> HIDDEN_CLASSES = new ArrayList<>();
    private static final Map<String, WeakReference<ClassLoader>> WATCHED = new LinkedHashMap<>();
    private static final List<ExecutorService> WORKERS = new ArrayList<>();
    static int cycle;

    /** A shared loader, or an app if it has a main class. */
    static final class Unit {
        String name, parent, style, main;
        String[] path, imports;
        boolean redeploys;
        int generatedClasses, generations;
        ScenarioLoader loader;
        Generation generation;
    }

    public static void main(String[] args) {
        int status = 0;
        try {
            run(args);
        } catch (Throwable failure) {
            failure.printStackTrace();
            status = 2;
        }
        System.out.flush();
        Runtime.getRuntime().halt(status);
    }

    private static void run(String[] args) throws Exception {
        // These keep the context of whoever uses them first, so no app may be the first.
        java.sql.DriverManager.getDrivers();
        java.security.Security.getProviders();
        java.util.logging.Logger.getLogger("").getHandlers();
        ManagementFactory.getPlatformMBeanServer();
        SCHEDULER.setRemoveOnCancelPolicy(true);
        SCHEDULER.prestartAllCoreThreads();
        renewWorkers();
        Setup.declare();
        for (cycle = 0; cycle <= Setup.CYCLES; cycle++) {
            runCycle();
            collect();
        }
        if (args.length > 0) {
            ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(args[0], true);
        }
    }

    private static void runCycle() throws Exception {
        List<Unit> units = new ArrayList<>(UNITS.values());
        for (int i = units.size() - 1; i >= 0 && cycle > 0; i--) {
            if (units.get(i).redeploys) {
                undeploy(units.get(i));
            }
        }
        if (cycle > 0 && Setup.RENEWS_THREADS) {
            renewWorkers();
        }
        for (Unit unit : units) {
            if (cycle == 0 || unit.redeploys) {
                deploy(unit);
            }
        }
        for (int request = 0; request < Setup.REQUESTS; request++) {
            Runnable work = () -> units.forEach(unit -> call(unit, app -> app.request(unit.generation)));
            WORKERS.get(request % WORKERS.size()).submit(work).get();
        }
    }

    private static void deploy(Unit unit) throws Exception {
        unit.loader = new ScenarioLoader(unit);
        if (unit.main != null) {
            unit.generation = new Generation(unit.name, ++unit.generations, unit.loader);
            WATCHED.put("'" + unit.name + "' " + unit.generations, new WeakReference<>(unit.loader));
            Class<?> main = Class.forName(unit.main, true, unit.loader);
            unit.generation.app = (Application) main.getConstructor().newInstance();
            for (int number = 1; number <= unit.generatedClasses; number++) {
                Class.forName(unit.main + "_generated.C" + number, false, unit.loader);
            }
            call(unit, app -> app.deploy(unit.generation));
        }
    }

    private static void undeploy(Unit unit) throws Exception {
        call(unit, app -> app.undeploy(unit.generation));
        if (Setup.DEREGISTERS_DRIVERS) {
            unit.generation.app.deregisterDrivers();
        }
        unit.loader.close();
        unit.loader = null;
        unit.generation = null;
    }

    /** Runs an app's code with its loader as the context loader. */
    private static void call(Unit unit, Consumer<Application> phase) {
        if (unit.generation != null) {
            Thread thread = Thread.currentThread();
            ClassLoader saved = thread.getContextClassLoader();
            thread.setContextClassLoader(unit.loader);
            unit.generation.keepsContextLoader = false;
            phase.accept(unit.generation.app);
            if (!unit.generation.keepsContextLoader) {
                thread.setContextClassLoader(saved);
            }
        }
    }

    private static void renewWorkers() throws Exception {
        for (ExecutorService worker : WORKERS) {
            Thread thread = worker.submit(Thread::currentThread).get();
            worker.shutdown();
            worker.awaitTermination(1, TimeUnit.MINUTES);
            thread.join();
        }
        WORKERS.clear();
        for (int number = 1; number <= Setup.THREADS; number++) {
            String name = "worker-" + number;
            WORKERS.add(Executors.newFixedThreadPool(1, task -> Jvm.bareThread(name, task)));
            WORKERS.get(number - 1).submit(() -> {}).get();
        }
    }

    /** Collects until nothing more goes, since a finalizer or cleaner can take a round. */
    @SuppressWarnings("removal")
    private static void collect() {
        int before;
        do {
            before = WATCHED.size() + HIDDEN_CLASSES.size();
            System.gc();
            System.runFinalization();
            System.gc();
            WATCHED.values().removeIf(watch -> watch.get() == null);
            HIDDEN_CLASSES.removeIf(watch -> watch.get() == null);
        } while (WATCHED.size() + HIDDEN_CLASSES.size() < before);
        long metaspace = ManagementFactory.getMemoryPoolMXBeans().stream()
                .filter(pool -> pool.getName().equals("Metaspace"))
                .mapToLong(pool -> pool.getUsage().getUsed())
                .sum();
        System.out.println("[" + cycle + "] loaders: " + WATCHED.size() + ", hidden classes: "
                + HIDDEN_CLASSES.size() + ", Metaspace: " + metaspace);
        if (cycle == Setup.CYCLES) {
            System.out.println("surviving generations: " + String.join(", ", WATCHED.keySet()));
        }
    }

    static ClassLoader loader(String name) {
        ClassLoader app = ClassLoader.getSystemClassLoader();
        Unit unit = UNITS.get(name);
        return unit != null ? unit.loader : name.equals("app") ? app : app.getParent();
    }

    /** Each import is a package and then the loader that exports it. */
    static Unit unit(String name, String parent, String style, String[] path, String[] imports) {
        Unit unit = new Unit();
        unit.name = name;
        unit.parent = parent;
        unit.style = style;
        unit.path = path;
        unit.imports = imports;
        UNITS.put(name, unit);
        return unit;
    }
}
