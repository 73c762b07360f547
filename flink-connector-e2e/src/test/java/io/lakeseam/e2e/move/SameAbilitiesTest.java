package io.lakeseam.e2e.move;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.lang3.ClassUtils;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.catalog.ObjectIdentifier;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.source.ScanTableSource;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.factories.DynamicTableSourceFactory;
import org.apache.flink.table.factories.Factory;
import org.apache.flink.table.factories.FactoryUtil;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A table's source and sink offer Flink what the official ones offer, and take the same changes.
 */
class SameAbilitiesTest extends StackTest {
    private static final String COLUMNS = "a INT NOT NULL, b INT NOT NULL, v INT";

    /**
     * Lakeseam's planner rules move aggregates. Fluss's source learns of an UPDATE only to refuse
     * one that names no key, which Lakeseam's scan can serve.
     */
    private static final Set<String> NEEDLESS =
            Set.of("SupportsAggregatePushDown", "SupportsRowLevelModificationScan");

    private static TableShape shape(String kind, String prefix) {
        TableShape shape = TableShape.of(COLUMNS).buckets(2, "a").partitionedBy("b");
        if (!kind.equals("keyless")) {
            shape.key("a", "b");
        }
        Stream.of(kind.split(" "))
                .map(option -> option.split("="))
                .filter(option -> option.length == 2)
                .forEach(option -> shape.option(prefix + option[0], option[1]));
        return shape;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "keyless",
                "keyed",
                "datalake.enabled=false",
                "delete.behavior=IGNORE",
                "changelog.image=WAL",
                "merge-engine=first_row",
                "merge-engine=versioned merge-engine.versioned.ver-column=v"
            })
    void ofAFlussTable(String kind) throws Exception {
        compare("live", fluss(shape(kind, "table.")).live().name());
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "keyless",
                "keyed",
                "changelog-producer=input",
                "sequence.field=v",
                "deletion-vectors.enabled=true",
                "merge-engine=partial-update changelog-producer=lookup",
                "merge-engine=aggregation changelog-producer=lookup",
                "merge-engine=first-row changelog-producer=lookup"
            })
    void ofAPaimonTable(String kind) throws Exception {
        compare("history", paimon(shape(kind, "")));
    }

    private void compare(String catalog, String table) throws Exception {
        ObjectIdentifier name = ObjectIdentifier.of(catalog, "shop", table);
        Connector ours = new Connector(Sessions.of(stack, "lakeseam", "lakeseam", null), name);
        Connector official = new Connector(Sessions.of(stack, "fluss", "paimon", null), name);
        assertThat(abilities(ours.source)).containsAll(abilities(official.source));
        assertThat(abilities(ours.sink)).containsAll(abilities(official.sink));
        // KeyOnlyDeletionsTest is about the rest of a mode.
        assertThat(ours.source.getChangelogMode().getContainedKinds())
                .isEqualTo(official.source.getChangelogMode().getContainedKinds());
        for (ChangelogMode input :
                List.of(ChangelogMode.insertOnly(), ChangelogMode.upsert(), ChangelogMode.all())) {
            assertThat(ours.sink.getChangelogMode(input).getContainedKinds())
                    .as("for %s", input)
                    .isEqualTo(official.sink.getChangelogMode(input).getContainedKinds());
        }
    }

    private static List<String> abilities(Object connector) {
        return ClassUtils.getAllInterfaces(connector.getClass()).stream()
                .filter(type -> type.getName().startsWith("org.apache.flink.table.connector"))
                .map(Class::getSimpleName)
                .filter(ability -> !NEEDLESS.contains(ability))
                .collect(toList());
    }

    /** The source and the sink of a table, as a stream's planner gets them. */
    private static final class Connector {
        final ScanTableSource source;
        final DynamicTableSink sink;

        Connector(Sql session, ObjectIdentifier name) {
            ContextResolvedTable table =
                    ((TableEnvironmentInternal) session.tables())
                            .getCatalogManager()
                            .getTableOrError(name);
            Factory factory = table.getCatalog().flatMap(Catalog::getFactory).orElseThrow();
            DynamicTableFactory.Context context =
                    new FactoryUtil.DefaultDynamicTableContext(
                            name,
                            table.getResolvedTable(),
                            Map.of(),
                            session.tables().getConfig(),
                            getClass().getClassLoader(),
                            false);
            source =
                    (ScanTableSource)
                            ((DynamicTableSourceFactory) factory).createDynamicTableSource(context);
            sink = ((DynamicTableSinkFactory) factory).createDynamicTableSink(context);
        }
    }
}
