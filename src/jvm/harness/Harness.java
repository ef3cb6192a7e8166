package leakpin;

import com.sun.management.HotSpotDiagnosticMXBean;
import java.io.BufferedReader;
import java.io.ByteArrayInputStream;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.InputStreamReader;
import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryPoolMXBean;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * Takes commands from leakpin, one to a line, and ends the JVM when leakpin goes. It refers to apps
 * only weakly, and it is one class with no lambdas, so that one class file serves JDK 8 and later.
 *
 * <p>After a change: {@code javac --release 8 -d . Harness.java}, with JDK 17.
 */
public final class Harness implements Runnable {
    private static final long SETTLING_MILLIS = 3000;
    private static final BlockingQueue<String> COMMANDS = new LinkedBlockingQueue<>();
    private static final List<WeakReference<ClassLoader>> LOADERS = new ArrayList<>();
    private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    private static Object host;

    /** The argument marks replies, which share the output with the app. */
    public static void main(String[] args) throws Exception {
        Thread reader = new Thread(new Harness(), "leakpin-commands");
        reader.setDaemon(true);
        reader.start();
        System.setIn(new ByteArrayInputStream(new byte[0]));
        FileOutputStream replies = new FileOutputStream(FileDescriptor.out);
        // An app may close System.out, and must not close the replies with it.
        System.setOut(System.err);
        // The beans are made now, so that they never inherit anything from an app.
        measure();
        while (true) {
            try {
                String reply = answer(COMMANDS.take().split("\t", -1));
                replies.write(("\n" + args[0] + reply + "\n").getBytes(StandardCharsets.UTF_8));
            } catch (InterruptedException leftByAnApp) {
                continue;
            }
        }
    }

    @Override
    public void run() {
        try {
            for (String line = INPUT.readLine(); line != null; line = INPUT.readLine()) {
                COMMANDS.add(line);
            }
        } catch (java.io.IOException leakpinHasGone) {
            leakpinHasGone.printStackTrace();
        }
        Runtime.getRuntime().halt(3);
    }

    private static String answer(String[] words) {
        try {
            switch (words[0]) {
                case "tomcat": return "ok " + startTomcat(words[1]);
                case "redeploy": return "ok " + redeploy(words[1]);
                case "plugin": return "ok " + runPlugin(words);
                case "collect": return "ok " + collect(words.length > 1);
                default:
                    ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class).dumpHeap(words[1], true);
                    return "ok ";
            }
        } catch (Throwable thrown) {
            Throwable cause = thrown instanceof InvocationTargetException ? thrown.getCause() : thrown;
            if (thrown.getClass() == IllegalStateException.class) {
                return "failed " + thrown.getMessage();
            }
            cause.printStackTrace();
            return "failed " + cause.toString().replaceAll("\\s+", " ");
        }
    }

    private static Object call(Object target, String name, Object... arguments) throws Exception {
        for (Method method : target.getClass().getMethods()) {
            if (method.getName().equals(name) && method.getParameterCount() == arguments.length) {
                return method.invoke(target, arguments);
            }
        }
        throw new NoSuchMethodException(target.getClass().getName() + "." + name);
    }

    private static Object first(Object array) {
        return ((Object[]) array)[0];
    }

    /** Starts Tomcat as catalina.sh does, and returns its port. */
    private static Object startTomcat(String context) throws Exception {
        Object bootstrap = Class.forName("org.apache.catalina.startup.Bootstrap").getConstructor().newInstance();
        call(bootstrap, "start");
        java.lang.reflect.Field catalina = bootstrap.getClass().getDeclaredField("catalinaDaemon");
        catalina.setAccessible(true);
        Object server = call(catalina.get(bootstrap), "getServer");
        require(server != null && (Boolean) call(call(server, "getState"), "isAvailable"), "Tomcat did not start");
        Object service = first(call(server, "findServices"));
        host = first(call(call(service, "getContainer"), "findChildren"));
        watch(context);
        return call(first(call(service, "findConnectors")), "getLocalPort");
    }

    /** Undeploys and deploys as the manager app does. */
    private static String redeploy(String context) throws Exception {
        for (Object deployer : (Object[]) call(host, "findLifecycleListeners")) {
            if (deployer.getClass().getName().endsWith(".HostConfig")) {
                try {
                    call(deployer, "tryAddServiced", context);
                } catch (NoSuchMethodException olderTomcat) {
                    call(deployer, "addServiced", context);
                }
                call(deployer, "unmanageApp", context);
                call(deployer, "removeServiced", context);
                call(deployer, "check", context);
            }
        }
        watch(context);
        return "";
    }

    private static void watch(String name) throws Exception {
        Object context = call(host, "findChild", name);
        require(context != null && (Boolean) call(call(context, "getState"), "isAvailable"), "the app failed to deploy");
        ClassLoader loader = (ClassLoader) call(call(context, "getLoader"), "getClassLoader");
        require(!isWatched(loader), "the redeploy made no new class loader");
        LOADERS.add(new WeakReference<>(loader));
    }

    /** The words are the command, the loader's name, the entry class, and then the path. */
    private static String runPlugin(String[] words) throws Exception {
        URL[] urls = new URL[words.length - 3];
        for (int i = 0; i < urls.length; i++) {
            urls[i] = new File(words[i + 3]).toURI().toURL();
        }
        Thread thread = Thread.currentThread();
        ClassLoader saved = thread.getContextClassLoader();
        try (URLClassLoader loader = newLoader(words[1], urls)) {
            LOADERS.add(new WeakReference<ClassLoader>(loader));
            thread.setContextClassLoader(loader);
            Class<?> entry = Class.forName(words[2], true, loader);
            require(entry.getClassLoader() == loader, words[2] + " is defined by the host or the JDK, so no new class loader has it");
            runEntry(entry);
        } finally {
            thread.setContextClassLoader(saved);
        }
        return "";
    }

    private static void runEntry(Class<?> entry) throws Exception {
        if (Runnable.class.isAssignableFrom(entry)) {
            java.lang.reflect.Constructor<?> constructor = entry.getDeclaredConstructor();
            constructor.setAccessible(true);
            Object instance = constructor.newInstance();
            Runnable.class.getMethod("run").invoke(instance);
            if (instance instanceof AutoCloseable) {
                AutoCloseable.class.getMethod("close").invoke(instance);
            }
            return;
        }
        Method main = null;
        try {
            main = entry.getMethod("main", String[].class);
        } catch (NoSuchMethodException none) {
            require(false, entry.getName() + " is not a Runnable, and has no public static void main(String[])");
        }
        require(Modifier.isStatic(main.getModifiers()), "the main method of " + entry.getName() + " is not static");
        main.setAccessible(true);
        main.invoke(null, (Object) new String[0]);
    }

    private static URLClassLoader newLoader(String name, URL[] urls) throws Exception {
        ClassLoader parent = ClassLoader.getSystemClassLoader();
        try {
            return URLClassLoader.class.getConstructor(String.class, URL[].class, ClassLoader.class).newInstance(name, urls, parent);
        } catch (NoSuchMethodException loadersHaveNoNamesOnJava8) {
            return new URLClassLoader(urls, parent);
        }
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalStateException(otherwise);
        }
    }

    private static boolean isWatched(ClassLoader loader) {
        for (WeakReference<ClassLoader> watch : LOADERS) {
            if (loader != null && watch.get() == loader) {
                return true;
            }
        }
        return false;
    }

    /** Collects until nothing more goes: a finalizer or a cleaner can take a round. */
    @SuppressWarnings("removal")
    private static String collect(boolean isLast) throws InterruptedException {
        long deadline = System.currentTimeMillis() + SETTLING_MILLIS;
        while (awaitEndingThread(isLast) && System.currentTimeMillis() < deadline) {
            Thread.yield();
        }
        int live = host == null ? 0 : 1;
        List<Integer> before;
        do {
            System.gc();
            before = survivors();
            if (before.size() > live) {
                System.runFinalization();
                System.gc();
            }
        } while (!survivors().equals(before));
        return measure() + " " + before.toString().replaceAll("[^0-9 ]", "");
    }

    /**
     * A thread of an old generation that is running, or has been told to stop, may be about to end.
     * So may one that sleeps between looks at a flag, which is worth waiting for only once.
     */
    private static boolean awaitEndingThread(boolean sleepersToo) throws InterruptedException {
        ClassLoader live = host == null ? null : LOADERS.get(LOADERS.size() - 1).get();
        for (java.util.Map.Entry<Thread, StackTraceElement[]> entry : Thread.getAllStackTraces().entrySet()) {
            Thread thread = entry.getKey();
            boolean waitsForInput = entry.getValue().length > 0 && entry.getValue()[0].isNativeMethod();
            boolean isBusy = thread.isInterrupted() || (thread.getState() == Thread.State.RUNNABLE && !waitsForInput);
            isBusy |= sleepersToo && thread.getState() == Thread.State.TIMED_WAITING;
            if (isBusy && thread.getContextClassLoader() != live && isWatched(thread.getContextClassLoader())) {
                thread.join(10);
                return true;
            }
        }
        return false;
    }

    private static List<Integer> survivors() {
        List<Integer> generations = new ArrayList<>();
        for (int i = 0; i < LOADERS.size(); i++) {
            if (LOADERS.get(i).get() != null) {
                generations.add(i + 1);
            }
        }
        return generations;
    }

    /** Classes loaded and unloaded so far, Metaspace in use, and its limit or 0. */
    private static String measure() {
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        String metaspace = "0 0";
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getName().equals("Metaspace")) {
                metaspace = pool.getUsage().getUsed() + " " + Math.max(0, pool.getUsage().getMax());
            }
        }
        return classes.getTotalLoadedClassCount() + " " + classes.getUnloadedClassCount() + " " + metaspace;
    }
}
