package io.lakeseam.e2e.stack;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.net.URISyntaxException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Enumeration;
import java.util.Set;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.util.InstantiationUtil;
import org.apache.flink.util.TemporaryClassLoaderContext;
import org.apache.flink.util.function.FunctionUtils;
import org.apache.fluss.config.Configuration;
import org.apache.fluss.lake.committer.LakeCommitter;
import org.apache.fluss.lake.lakestorage.LakeCatalog;
import org.apache.fluss.lake.lakestorage.LakeStorage;
import org.apache.fluss.lake.lakestorage.LakeStoragePlugin;
import org.apache.fluss.lake.source.LakeSource;
import org.apache.fluss.lake.writer.LakeTieringFactory;
import org.apache.fluss.lake.writer.LakeWriter;

/**
 * Fluss's Paimon plugin on the Paimon 1.3 that it needs, in a JVM whose class path has Paimon 2.0.
 * In production, the servers and the tiering job are other processes.
 */
public final class SeparateLakePlugin implements LakeStoragePlugin {
    private static final ClassLoader LOADER = new PaimonFirst();

    @Override
    public String identifier() {
        return "paimon";
    }

    @Override
    public LakeStorage createLakeStorage(Configuration settings) {
        try {
            LakeStoragePlugin plugin =
                    LOADER.loadClass("org.apache.fluss.lake.paimon.PaimonLakeStoragePlugin")
                            .asSubclass(LakeStoragePlugin.class)
                            .getConstructor()
                            .newInstance();
            return separate(LakeStorage.class, plugin.createLakeStorage(settings));
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Fluss's Paimon plugin is not in target/lib.", e);
        }
    }

    private static <T> T separate(Class<T> type, Object target) {
        return type.cast(
                Proxy.newProxyInstance(
                        type.getClassLoader(), new Class<?>[] {type}, new Calls(target)));
    }

    /**
     * Makes an object's calls with its own class loader, which it keeps when it travels in a job
     * graph.
     */
    private static final class Calls implements InvocationHandler, Serializable {
        private static final long serialVersionUID = 1L;
        private static final Set<Class<?>> PARTS =
                Set.of(
                        LakeCatalog.class,
                        LakeSource.class,
                        LakeTieringFactory.class,
                        LakeWriter.class,
                        LakeCommitter.class);

        private transient Object target;

        Calls(Object target) {
            this.target = target;
        }

        @Override
        public @Nullable Object invoke(Object proxy, Method method, Object[] arguments)
                throws Throwable {
            try (TemporaryClassLoaderContext own = TemporaryClassLoaderContext.of(LOADER)) {
                Object result = method.invoke(target, arguments);
                return PARTS.contains(method.getReturnType())
                        ? separate(method.getReturnType(), result)
                        : result;
            } catch (InvocationTargetException e) {
                throw requireNonNull(e.getCause());
            }
        }

        private void writeObject(ObjectOutputStream out) throws IOException {
            out.writeObject(InstantiationUtil.serializeObject(target));
        }

        private void readObject(ObjectInputStream in) throws IOException, ClassNotFoundException {
            target = InstantiationUtil.deserializeObject((byte[]) in.readObject(), LOADER);
        }
    }

    /** Takes all that is Paimon's from the jars in target/lib. */
    private static final class PaimonFirst extends URLClassLoader {
        PaimonFirst() {
            super(jars(), SeparateLakePlugin.class.getClassLoader());
        }

        private static URL[] jars() {
            try (Stream<Path> jars =
                    Files.list(
                            Path.of(
                                            SeparateLakePlugin.class
                                                    .getProtectionDomain()
                                                    .getCodeSource()
                                                    .getLocation()
                                                    .toURI())
                                    .resolveSibling("lib"))) {
                return jars.map(FunctionUtils.uncheckedFunction(jar -> jar.toUri().toURL()))
                        .toArray(URL[]::new);
            } catch (IOException | URISyntaxException e) {
                throw new IllegalStateException(e);
            }
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.contains(".paimon.")) {
                return super.loadClass(name, resolve);
            }
            synchronized (getClassLoadingLock(name)) {
                Class<?> loaded = findLoadedClass(name);
                return loaded == null ? findClass(name) : loaded;
            }
        }

        @Override
        public @Nullable URL getResource(String name) {
            return name.contains("paimon") ? findResource(name) : super.getResource(name);
        }

        @Override
        public Enumeration<URL> getResources(String name) throws IOException {
            return name.contains("paimon") ? findResources(name) : super.getResources(name);
        }
    }
}
