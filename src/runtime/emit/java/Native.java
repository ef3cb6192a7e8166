package harness;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/** The JVM keeps the target of an upcall stub in a JNI global reference. */
public final class Native {
    static void ignore(Object value) {}

    public static void hold(Object value) throws ReflectiveOperationException {
        MethodType type = MethodType.methodType(void.class, Object.class);
        MethodHandle target = MethodHandles.lookup().findStatic(Native.class, "ignore", type).bindTo(value);
        Linker.nativeLinker().upcallStub(target, FunctionDescriptor.ofVoid(), Arena.global());
    }
}
