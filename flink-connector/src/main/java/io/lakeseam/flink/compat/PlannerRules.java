package io.lakeseam.flink.compat;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.runtime.util.EnvironmentInformation;
import org.apache.flink.table.api.PlannerConfig;
import org.apache.flink.table.api.TableConfig;
import org.slf4j.LoggerFactory;

/**
 * Adds the rules of {@code sql.rules} to a session's planner. Flink has no interface for that. But
 * the configuration that it gives a table factory is the session's own, and takes a planner
 * configuration.
 */
@Internal
public final class PlannerRules {
    static final String RULES = "io.lakeseam.flink.sql.rules.";
    static final String ENTRY = RULES + "RulesConfig";

    private static final ConfigOption<Boolean> REUSES_BY_DIGEST =
            ConfigOptions.key("table.optimizer.reuse-optimize-block-with-digest-enabled")
                    .booleanType()
                    .defaultValue(false);
    private static final String KNOWN_FLINK = Line.FLINK + ".";

    /**
     * The configuration that was made for each planner's class loader. It is empty if none could
     * be.
     */
    private static final Map<ClassLoader, Optional<PlannerConfig>> CONFIGS =
            new ConcurrentHashMap<>();

    private PlannerRules() {}

    /**
     * Call it while the planner makes a source or a sink. A planner configuration of the user's
     * stays in place.
     */
    public static void addTo(ReadableConfig session) {
        if (session instanceof TableConfig
                && PlannerConfig.EMPTY_CONFIG.equals(((TableConfig) session).getPlannerConfig())) {
            String flink = EnvironmentInformation.getVersion();
            PlanningContext.current()
                    .plannerLoader()
                    .flatMap(loader -> CONFIGS.computeIfAbsent(loader, key -> load(key, flink)))
                    .ifPresent(((TableConfig) session)::setPlannerConfig);
        }
    }

    /** Whether a session has the rules. */
    public static boolean areIn(ReadableConfig session) {
        return session instanceof TableConfig
                && ((TableConfig) session).getPlannerConfig().getClass().getName().equals(ENTRY);
    }

    /**
     * Whether a session has the rules, and they see the whole of each query before Flink compares
     * its scans. Only then can they give each scan its time.
     */
    public static boolean seeWholeQueries(ReadableConfig session) {
        return areIn(session) && !session.get(REUSES_BY_DIGEST);
    }

    static Optional<PlannerConfig> load(ClassLoader planner, String flinkVersion) {
        String obstacle = "they are made for Flink " + KNOWN_FLINK + "x";
        try {
            if (flinkVersion.startsWith(KNOWN_FLINK)) {
                return Optional.of(
                        new Bridge(planner)
                                .loadClass(ENTRY)
                                .asSubclass(PlannerConfig.class)
                                .getConstructor()
                                .newInstance());
            }
        } catch (ReflectiveOperationException | LinkageError e) {
            obstacle = e.toString();
        }
        LoggerFactory.getLogger(PlannerRules.class)
                .warn(
                        "Lakeseam's planner rules are off on Flink {}: {}. Flink will run joins, filters and aggregates itself.",
                        flinkVersion,
                        obstacle);
        return Optional.empty();
    }

    /**
     * Defines the rules anew, so that they see both Lakeseam's classes and those that Flink's
     * planner loader hides.
     */
    private static final class Bridge extends ClassLoader {
        private static final List<String> HIDDEN =
                List.of(
                        PlanningContext.PLANNER,
                        "org.apache.calcite.",
                        "org.apache.flink.calcite.",
                        "scala.");

        private final ClassLoader planner;

        Bridge(ClassLoader planner) {
            super(PlannerRules.class.getClassLoader());
            this.planner = planner;
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.startsWith(RULES)) {
                return (HIDDEN.stream().anyMatch(name::startsWith) ? planner : getParent())
                        .loadClass(name);
            }
            synchronized (getClassLoadingLock(name)) {
                Class<?> defined = findLoadedClass(name);
                return defined == null ? findClass(name) : defined;
            }
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try (InputStream in =
                    getParent().getResourceAsStream(name.replace('.', '/') + ".class")) {
                if (in == null) {
                    throw new ClassNotFoundException(name);
                }
                byte[] bytes = in.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }
}
