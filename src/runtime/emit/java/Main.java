import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;
import java.util.stream.Stream;
import javax.tools.JavaCompiler;
import javax.tools.ToolProvider;

/**
 * Runs a class-loader scenario on a real JVM. With JDK RELEASE, in this folder:
 *
 * <pre>javac Main.java && java Main [HEAP.hprof]</pre>
 *
 * It compiles src, packs the classes into the JARs that jars.txt lists, and starts
 * harness.Container in a new JVM. Give a file name to get a heap dump after the last cycle.
 */
public final class Main {
    private static final String[] LIBRARIES = {/*LIBRARIES*/};
    private final Path folder;

    public Main(Path folder) {
        this.folder = folder;
    }

    public static void main(String[] args) throws Exception {
        System.exit(new Main(Paths.get("").toAbsolutePath()).build(args).inheritIO().start().waitFor());
    }

    public ProcessBuilder build(String... args) throws Exception {
        if (!Files.exists(folder.resolve("jars.txt"))) {
            throw new IllegalStateException("run this in the folder that has Main.java");
        }
        compile();
        for (String line : Files.readAllLines(folder.resolve("jars.txt"))) {
            pack(line.split(" "));
        }
        List<String> command = new ArrayList<>();
        command.add(Paths.get(System.getProperty("java.home"), "bin", "java").toString());
        // Soft references are to last until memory runs short, however slow the run is.
        command.addAll(Arrays.asList("-XX:+UseSerialGC", "-XX:SoftRefLRUPolicyMSPerMB=1000000"));
        // The optimizing compiler holds a loader while it works on one of its methods.
        command.add("-XX:TieredStopAtLevel=1");
        /*FLAGS*/
        command.add("harness.Container");
        command.addAll(Arrays.asList(args));
        return new ProcessBuilder(command).directory(folder.toFile());
    }

    private static String path(String... entries) {
        return String.join(File.pathSeparator, entries);
    }

    private void compile() throws Exception {
        JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
        if (javac == null) {
            throw new IllegalStateException("this needs a JDK, not only a JRE");
        }
        Files.createDirectories(folder.resolve("build/classes"));
        // As Java 8 source, a class may be in a package that a module of the JDK has too.
        List<String> arguments = new ArrayList<>(Arrays.asList("-source", "8", "-target", "8"));
        arguments.addAll(Arrays.asList("-Xlint:none", "-Xlint:-options", "-nowarn", "-g"));
        arguments.addAll(Arrays.asList("-encoding", "UTF-8", "-proc:none", "-d", folder + "/build/classes"));
        arguments.add("-cp");
        arguments.add(path(Stream.of(LIBRARIES).map(library -> folder + "/" + library).toArray(String[]::new)));
        try (Stream<Path> files = Files.walk(folder.resolve("src"))) {
            files.filter(Files::isRegularFile).forEach(file -> arguments.add(file.toString()));
        }
        java.io.ByteArrayOutputStream messages = new java.io.ByteArrayOutputStream();
        if (javac.run(null, messages, messages, arguments.toArray(new String[0])) != 0) {
            throw new IllegalStateException(messages.toString());
        }
    }

    /** Takes a JAR's path, and then its classes. */
    private void pack(String[] line) throws Exception {
        Path jar = folder.resolve(line[0]);
        Files.createDirectories(jar.getParent());
        try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
            for (int i = 1; i < line.length; i++) {
                String file = line[i].replace('.', '/') + ".class";
                out.putNextEntry(new JarEntry(file));
                Files.copy(folder.resolve("build/classes/" + file), out);
            }
        }
    }
}
