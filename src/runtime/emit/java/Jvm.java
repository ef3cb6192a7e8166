package harness;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.management.ManagementFactory;
import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLConnection;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.security.AccessController;
import java.security.PrivilegedAction;
import java.util.ArrayList;
import java.util.List;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.StandardMBean;

/** The container's services, and the actions that take more than a line of Java. */
public final class Jvm {
    private static final List<ClassLoader> HOST_LOADERS = new ArrayList<>();
    private static int serial;
    static Object sink;

    /** Finds classes in whichever app is calling, and has no field that refers to one. */
    static final class HostLoader extends ClassLoader {
        final List<Object> kept = new ArrayList<>();

        HostLoader() {
            super(null);
            HOST_LOADERS.add(this);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            return Thread.currentThread().getContextClassLoader().loadClass(name);
        }
    }

    static final class Slot extends ClassValue<Object> {
        Object next;

        @Override
        protected Object computeValue(Class<?> type) {
            return next;
        }
    }

    /** Tells which thread a timer has. */
    static final class Greeting extends TimerTask {
        final CompletableFuture<Thread> thread = new CompletableFuture<>();

        @Override
        public void run() {
            thread.complete(Thread.currentThread());
        }
    }

    public static void idle() {
        while (!Thread.interrupted()) {
            LockSupport.park();
        }
    }

    /** A thread that inherits nothing from the code that asks for it. */
    @SuppressWarnings("removal")
    public static Thread bareThread(String name, Runnable task) {
        Thread thread = AccessController.doPrivileged((PrivilegedAction<Thread>) () -> new Thread(task, name));
        thread.setContextClassLoader(ClassLoader.getSystemClassLoader());
        return thread;
    }

    public static Thread spawn(String name, boolean contextLoader, boolean accessContext) {
        Thread thread = accessContext ? new Thread(Jvm::idle, name) : bareThread(name, Jvm::idle);
        thread.setContextClassLoader(contextLoader ? Thread.currentThread().getContextClassLoader() : null);
        return thread;
    }

    public static void park(Generation generation, String name, Object value) throws InterruptedException {
        Object[] mailbox = {value};
        CountDownLatch taken = new CountDownLatch(1);
        generation.start(bareThread(name, () -> {
            Object local = mailbox[0];
            mailbox[0] = null;
            taken.countDown();
            idle();
            sink = local;
            sink = null;
        }));
        taken.await();
    }

    public static void cancelLater(Generation generation, Timer timer) throws Exception {
        Greeting greeting = new Greeting();
        timer.schedule(greeting, 0);
        Thread thread = greeting.thread.get();
        generation.on("tasks", () -> {
            timer.cancel();
            thread.join();
        });
    }

    public static void registerMBean(Generation generation, Runnable bean) throws Exception {
        MBeanServer server = ManagementFactory.getPlatformMBeanServer();
        ObjectName name = new ObjectName("scenario:id=" + ++serial);
        server.registerMBean(new StandardMBean(bean, Runnable.class), name);
        generation.on("mbeans", () -> server.unregisterMBean(name));
    }

    /** Returns the ClassValue, which the app keeps in a static field. */
    public static Object attach(Generation generation, Object value, Class<?> type) {
        Slot slot = new Slot();
        slot.next = value;
        slot.get(type);
        slot.next = null;
        generation.on("values", () -> slot.remove(type));
        return slot;
    }

    public static void keepInHostLoader(Object value) {
        new HostLoader().kept.add(value);
    }

    public static void resolveFromHostLoader(String name) throws ClassNotFoundException {
        Class.forName(name, false, new HostLoader());
    }

    public static Object referent(Object value) {
        return value instanceof Reference ? referent(((Reference<?>) value).get()) : value;
    }

    public static String load(String name, String loader) throws ClassNotFoundException {
        return "defined by " + called(Class.forName(name, false, Container.loader(loader)).getClassLoader());
    }

    /** Fails as a reference in code would. */
    public static Class<?> resolve(Generation generation, String name) {
        try {
            return Class.forName(name, false, generation.loader);
        } catch (ClassNotFoundException missing) {
            throw new NoClassDefFoundError(name.replace('.', '/'));
        }
    }

    /** An instance of a library's class, whose constructors are not known. */
    public static Object allocate(Class<?> type) throws Exception {
        Field unsafe = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        return unsafe.getType().getMethod("allocateInstance", Class.class).invoke(unsafe.get(null), type);
    }

    public static byte[] bytes(String name) throws IOException {
        return Files.readAllBytes(Paths.get("build/classes", name.replace('.', '/') + ".class"));
    }

    static byte[] read(URL file) throws IOException {
        URLConnection connection = file.openConnection();
        connection.setUseCaches(false);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (InputStream input = connection.getInputStream()) {
            for (int next = input.read(); next >= 0; next = input.read()) {
                bytes.write(next);
            }
        }
        return bytes.toByteArray();
    }

    /** Lookup.defineHiddenClass, by reflection so that this compiles before JDK 15. */
    public static Class<?> hidden(MethodHandles.Lookup lookup, String name, String... options) throws Throwable {
        Class<?> option = Class.forName("java.lang.invoke.MethodHandles$Lookup$ClassOption");
        Object array = Array.newInstance(option, options.length);
        for (int i = 0; i < options.length; i++) {
            Array.set(array, i, option.getField(options[i]).get(null));
        }
        try {
            Object defined = MethodHandles.Lookup.class
                    .getMethod("defineHiddenClass", byte[].class, boolean.class, array.getClass())
                    .invoke(lookup, bytes(name), false, array);
            Class<?> type = ((MethodHandles.Lookup) defined).lookupClass();
            Container.HIDDEN_CLASSES.add(new WeakReference<>(type));
            return type;
        } catch (InvocationTargetException failure) {
            throw failure.getCause();
        }
    }

    /** Defines a class that extends a type, or that has it in a method's signature, and links it. */
    public static String use(Generation generation, Class<?> type, boolean asSuperclass) throws IOException {
        String name = generation.app.getClass().getName() + "$Made" + ++serial;
        String internal = type.getName().replace('.', '/');
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeLong(0xCAFEBABE00000034L);
        out.writeShort(7);
        String superclass = asSuperclass ? internal : "java/lang/Object";
        for (String text : new String[] {name.replace('.', '/'), superclass, "take", "(L" + internal + ";)V"}) {
            out.writeByte(1);
            out.writeUTF(text);
        }
        out.write(new byte[] {7, 0, 1, 7, 0, 2});
        // Flags, names, no interface or field, one static native method, no attribute.
        for (int number : new int[] {0x21, 5, 6, 0, 0, 1, 0x108, 3, 4, 0, 0}) {
            out.writeShort(number);
        }
        generation.loader.define(name, bytes.toByteArray()).getDeclaredMethods();
        return "ok";
    }

    public static String setFinalField(Class<?> type) throws Exception {
        Field limit = type.getDeclaredField("limit");
        limit.setAccessible(true);
        limit.setInt(type.getConstructor().newInstance(), 2);
        return "ok";
    }

    public static String traceStack(Class<?> type) throws Exception {
        StackTraceElement[] frames = (StackTraceElement[]) type.getMethod("stack").invoke(null);
        return frames[0].getMethodName().equals("stack") ? "its frame is shown" : "its frame is hidden";
    }

    public static String describe(Object value) throws Exception {
        if (value == null || value instanceof ClassLoader) {
            return value == null ? "null" : "loader " + called((ClassLoader) value);
        }
        Class<?> type = value instanceof Class ? (Class<?>) value : value.getClass();
        String text = type.getName() + ", defined by " + called(type.getClassLoader());
        if (Setup.RELEASE >= 15 && (Boolean) Class.class.getMethod("isHidden").invoke(type)) {
            Class<?> host = (Class<?>) Class.class.getMethod("getNestHost").invoke(type);
            text += "; hidden, canonical name " + type.getCanonicalName() + ", nest host " + host.getName();
        }
        return (value instanceof Class ? "class " : "an instance of ") + text;
    }

    private static String called(ClassLoader loader) {
        if (loader instanceof ScenarioLoader) {
            ScenarioLoader own = (ScenarioLoader) loader;
            return (own.isEarlier ? "an earlier '" : "'") + own.label + "'";
        }
        String platform = Setup.RELEASE == 8 ? "'extension'" : "'platform'";
        return loader == null ? "'bootstrap'" : loader == ClassLoader.getSystemClassLoader() ? "'app'" : platform;
    }
}
