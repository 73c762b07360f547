package io.lakeseam.flink.compat;

import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * Reaches a field that a library keeps to itself. Each use has a test that fails when the library
 * changes.
 */
final class PrivateFields {
    private PrivateFields() {}

    /** The value at the end of a path of fields. */
    static Object get(Object owner, String... path) throws ReflectiveOperationException {
        Object value = owner;
        for (String name : path) {
            value = find(value.getClass(), name).get(value);
        }
        return value;
    }

    static void set(Object owner, String name, Object value) throws ReflectiveOperationException {
        find(owner.getClass(), name).set(owner, value);
    }

    private static Field find(Class<?> type, String name) throws NoSuchFieldException {
        for (Class<?> declaring : lineage(type)) {
            for (Field field : declaring.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        throw new NoSuchFieldException(type.getName() + "." + name);
    }

    /** A class and its superclasses, nearest first. */
    static List<Class<?>> lineage(Class<?> type) {
        List<Class<?>> classes = new ArrayList<>();
        for (Class<?> each = type; each != null; each = each.getSuperclass()) {
            classes.add(each);
        }
        return classes;
    }

    /** The methods of a name that a class declares or inherits, private ones too. */
    static Stream<Method> methods(Class<?> type, String name) {
        return lineage(type).stream()
                .flatMap(each -> Stream.of(each.getDeclaredMethods()))
                .filter(method -> method.getName().equals(name));
    }
}
