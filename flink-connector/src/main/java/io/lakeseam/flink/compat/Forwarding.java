package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.util.ExceptionUtils;

/**
 * Objects that pass their calls on to a library's. They follow its interfaces as those grow, so
 * that no default method is lost, and no ability that Flink finds by {@code instanceof}.
 */
@Internal
public final class Forwarding {
    private Forwarding() {}

    /** An object whose every call goes through a guard. */
    public static <T> T guarded(Class<T> type, Guard<T> guard) {
        Handler guarding =
                (method, arguments) -> guard.run(method.getName(), new Call<>(method, arguments));
        return type.cast(proxy(Set.of(type), guarding));
    }

    /**
     * An object with all the interfaces of a target and the added ones. A call goes to the
     * overrides if they implement its interface, and else to the target.
     */
    public static Object overriding(Object target, List<Class<?>> added, Object overrides) {
        Set<Class<?>> interfaces = interfacesOf(target);
        interfaces.addAll(added);
        return proxy(
                interfaces,
                (method, arguments) -> {
                    boolean overridden = method.getDeclaringClass().isInstance(overrides);
                    return invoke(method, overridden ? overrides : target, arguments);
                });
    }

    /**
     * A target with some of its methods replaced, as by a subclass. Each public method of the
     * overrides replaces the one with its signature. As with {@code @Override}, one that replaces
     * nothing is an error.
     */
    public static <T> T extending(Class<T> type, T target, Object overrides) {
        Map<Method, Method> replaced = new HashMap<>();
        for (Method own : overrides.getClass().getDeclaredMethods()) {
            if (Modifier.isPublic(own.getModifiers()) && !Modifier.isStatic(own.getModifiers())) {
                try {
                    replaced.put(type.getMethod(own.getName(), own.getParameterTypes()), own);
                } catch (NoSuchMethodException e) {
                    throw new LinkageError(own + " overrides nothing in " + type, e);
                }
            }
        }
        Handler choosing =
                (method, arguments) ->
                        replaced.containsKey(method)
                                ? invoke(replaced.get(method), overrides, arguments)
                                : invoke(method, target, arguments);
        return type.cast(proxy(Set.of(type), choosing));
    }

    static Set<Class<?>> interfacesOf(Object target) {
        Set<Class<?>> interfaces = new LinkedHashSet<>();
        PrivateFields.lineage(target.getClass())
                .forEach(type -> interfaces.addAll(List.of(type.getInterfaces())));
        return interfaces;
    }

    static Object proxy(Set<Class<?>> interfaces, Handler handler) {
        Object identity = new Object();
        InvocationHandler dispatch =
                (proxy, method, arguments) -> {
                    if (method.getDeclaringClass() != Object.class) {
                        return handler.handle(method, arguments);
                    }
                    return method.getName().equals("equals")
                            ? Boolean.valueOf(proxy == arguments[0])
                            : method.invoke(identity);
                };
        return Proxy.newProxyInstance(
                Forwarding.class.getClassLoader(), interfaces.toArray(new Class<?>[0]), dispatch);
    }

    static @Nullable Object invoke(Method method, Object target, Object[] arguments)
            throws Exception {
        try {
            return method.invoke(target, arguments);
        } catch (InvocationTargetException e) {
            ExceptionUtils.rethrowException(requireNonNull(e.getCause()));
            throw e;
        }
    }

    /** Runs one call on a target of its choice. */
    @FunctionalInterface
    public interface Guard<T> {
        @Nullable
        Object run(String method, Call<T> call) throws Exception;
    }

    /** A call with its arguments, still to be made. */
    public static final class Call<T> {
        private final Method method;
        private final Object[] arguments;

        private Call(Method method, Object[] arguments) {
            this.method = method;
            this.arguments = arguments;
        }

        public Object argument(int position) {
            return arguments[position];
        }

        public @Nullable Object on(T target) throws Exception {
            return invoke(method, target, arguments);
        }
    }

    /** Takes each call of a proxy. */
    interface Handler {
        @Nullable
        Object handle(Method method, Object[] arguments) throws Exception;
    }
}
