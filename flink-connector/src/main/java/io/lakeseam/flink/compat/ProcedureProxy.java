package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.shaded.asm9.org.objectweb.asm.AnnotationVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassReader;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.ClassWriter;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Label;
import org.apache.flink.shaded.asm9.org.objectweb.asm.MethodVisitor;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Opcodes;
import org.apache.flink.shaded.asm9.org.objectweb.asm.Type;
import org.apache.flink.table.annotation.ProcedureHint;
import org.apache.flink.table.procedures.Procedure;

/**
 * Puts a guard before the calls of a library's procedure.
 *
 * <p>Flink reads a procedure's arguments from the {@code call} methods of its class and from their
 * annotations, so a dynamic proxy will not do. This makes a class with the same methods and
 * annotations, whose bodies pass their arguments on.
 */
@Internal
public final class ProcedureProxy {
    private static final String CALL = "call";
    private static final String NAME = "lakeseam/GuardedProcedure";
    private static final String HANDLER = "handler";
    private static final Type HANDLER_TYPE = Type.getType(BiFunction.class);

    private static final ClassValue<Class<?>> PROXIES =
            new ClassValue<>() {
                @Override
                protected Class<?> computeValue(Class<?> procedure) {
                    return new Loader(procedure.getClassLoader()).define(generate(procedure));
                }
            };

    private ProcedureProxy() {}

    /** A procedure that Flink calls exactly as it would call the target. */
    public static Procedure guarded(Procedure target, Guard guard) {
        Map<String, Method> calls = calls(target.getClass());
        BiFunction<String, Object[], Object> handler =
                (descriptor, values) -> {
                    try {
                        return run(target, requireNonNull(calls.get(descriptor)), values, guard);
                    } catch (Exception e) {
                        return ProcedureProxy.<RuntimeException>rethrow(e);
                    }
                };
        try {
            return (Procedure)
                    PROXIES.get(target.getClass())
                            .getConstructor(BiFunction.class)
                            .newInstance(handler);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Cannot guard " + target.getClass(), e);
        }
    }

    @SuppressWarnings("deprecation") // Paimon's procedures name their arguments this way.
    private static Object[] run(Procedure target, Method method, Object[] values, Guard guard)
            throws Exception {
        // The first value is Flink's context.
        Map<String, Object> arguments = new LinkedHashMap<>();
        ProcedureHint hint = method.getAnnotation(ProcedureHint.class);
        for (int i = 1; i < values.length; i++) {
            boolean named = hint != null && i <= hint.argument().length;
            arguments.put(named ? hint.argument()[i - 1].name() : "#" + i, values[i]);
        }
        return guard.run(
                arguments,
                () -> {
                    System.arraycopy(arguments.values().toArray(), 0, values, 1, values.length - 1);
                    return (Object[]) requireNonNull(Forwarding.invoke(method, target, values));
                });
    }

    /** A procedure's own checked exception reaches Flink as it would without the guard. */
    @SuppressWarnings("unchecked")
    private static <E extends Exception> Object rethrow(Exception error) throws E {
        throw (E) error;
    }

    /** The methods that Flink may call, by their descriptors. */
    private static Map<String, Method> calls(Class<?> procedure) {
        return Stream.of(procedure.getMethods())
                .filter(method -> method.getName().equals(CALL) && !method.isBridge())
                .collect(toMap(Type::getMethodDescriptor, method -> method));
    }

    private static byte[] generate(Class<?> procedure) {
        ClassWriter out = new ClassWriter(ClassWriter.COMPUTE_MAXS);
        String parent = Type.getInternalName(Object.class);
        out.visit(
                Opcodes.V11,
                Opcodes.ACC_PUBLIC,
                NAME,
                null,
                parent,
                new String[] {Type.getInternalName(Procedure.class)});
        out.visitField(Opcodes.ACC_FINAL, HANDLER, HANDLER_TYPE.getDescriptor(), null, null);
        MethodVisitor constructor =
                out.visitMethod(
                        Opcodes.ACC_PUBLIC,
                        "<init>",
                        Type.getMethodDescriptor(Type.VOID_TYPE, HANDLER_TYPE),
                        null,
                        null);
        constructor.visitVarInsn(Opcodes.ALOAD, 0);
        constructor.visitMethodInsn(Opcodes.INVOKESPECIAL, parent, "<init>", "()V", false);
        constructor.visitVarInsn(Opcodes.ALOAD, 0);
        constructor.visitVarInsn(Opcodes.ALOAD, 1);
        constructor.visitFieldInsn(Opcodes.PUTFIELD, NAME, HANDLER, HANDLER_TYPE.getDescriptor());
        constructor.visitInsn(Opcodes.RETURN);
        constructor.visitMaxs(0, 0);
        calls(procedure).values().forEach(method -> copy(method, out));
        return out.toByteArray();
    }

    private static void copy(Method method, ClassWriter out) {
        Class<?> owner = method.getDeclaringClass();
        ClassVisitor finder =
                new ClassVisitor(Opcodes.ASM9) {
                    @Override
                    public @Nullable MethodVisitor visitMethod(
                            int access,
                            String name,
                            String types,
                            String generic,
                            String[] errors) {
                        return name.equals(CALL) && types.equals(Type.getMethodDescriptor(method))
                                ? new Copier(
                                        method,
                                        out.visitMethod(access, name, types, generic, errors))
                                : null;
                    }
                };
        try (InputStream bytes =
                owner.getResourceAsStream("/" + Type.getInternalName(owner) + ".class")) {
            new ClassReader(requireNonNull(bytes)).accept(finder, 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Copies a method's annotations and the names of its parameters, and gives it a new body. */
    private static final class Copier extends MethodVisitor {
        private final Method method;
        private final MethodVisitor out;
        private final Map<Integer, String> variables = new HashMap<>();

        Copier(Method method, MethodVisitor out) {
            super(Opcodes.ASM9);
            this.method = method;
            this.out = out;
        }

        @Override
        public AnnotationVisitor visitAnnotation(String type, boolean visible) {
            return out.visitAnnotation(type, visible);
        }

        @Override
        public AnnotationVisitor visitParameterAnnotation(int index, String type, boolean visible) {
            return out.visitParameterAnnotation(index, type, visible);
        }

        @Override
        public void visitLocalVariable(
                String name, String type, String generic, Label from, Label to, int slot) {
            variables.put(slot, name);
        }

        @Override
        public void visitEnd() {
            Class<?>[] parameters = method.getParameterTypes();
            out.visitVarInsn(Opcodes.ALOAD, 0);
            out.visitFieldInsn(Opcodes.GETFIELD, NAME, HANDLER, HANDLER_TYPE.getDescriptor());
            out.visitLdcInsn(Type.getMethodDescriptor(method));
            out.visitLdcInsn(parameters.length);
            out.visitTypeInsn(Opcodes.ANEWARRAY, Type.getInternalName(Object.class));
            int slot = 1;
            for (int i = 0; i < parameters.length; i++) {
                Type type = Type.getType(parameters[i]);
                out.visitParameter(variables.getOrDefault(slot, "parameter" + i), 0);
                out.visitInsn(Opcodes.DUP);
                out.visitLdcInsn(i);
                out.visitVarInsn(type.getOpcode(Opcodes.ILOAD), slot);
                if (parameters[i].isPrimitive()) {
                    Type box =
                            Type.getType(MethodType.methodType(parameters[i]).wrap().returnType());
                    out.visitMethodInsn(
                            Opcodes.INVOKESTATIC,
                            box.getInternalName(),
                            "valueOf",
                            Type.getMethodDescriptor(box, type),
                            false);
                }
                out.visitInsn(Opcodes.AASTORE);
                slot += type.getSize();
            }
            Type object = Type.getType(Object.class);
            out.visitMethodInsn(
                    Opcodes.INVOKEINTERFACE,
                    HANDLER_TYPE.getInternalName(),
                    "apply",
                    Type.getMethodDescriptor(object, object, object),
                    true);
            out.visitTypeInsn(Opcodes.CHECKCAST, Type.getInternalName(method.getReturnType()));
            out.visitInsn(Opcodes.ARETURN);
            out.visitMaxs(0, 0);
        }
    }

    private static final class Loader extends ClassLoader {
        Loader(ClassLoader parent) {
            super(parent);
        }

        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    /** Decides on one call of a procedure. */
    @FunctionalInterface
    public interface Guard {
        /**
         * Gives the call's results.
         *
         * @param arguments by their names in SQL, or as {@code #1}, {@code #2} where the procedure
         *     names none. One that was left out is null. The call uses a value that is replaced.
         */
        Object[] run(Map<String, Object> arguments, Callable<Object[]> call) throws Exception;
    }
}
