package io.lakeseam.e2e.others;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.table.api.internal.TableEnvironmentInternal;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.DataTypeFactory;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.procedures.ProcedureDefinition;
import org.apache.flink.table.types.inference.TypeInferenceUtil;
import org.apache.flink.types.Row;
import org.apache.paimon.schema.SchemaChange;
import org.apache.paimon.table.FileStoreTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an operator may and may not do to the lake of a Fluss table. */
class LakeGuardTest extends StackTest {
    private final Sql operator =
            stack.sql(map("execution.runtime-mode", "BATCH", "table.dml-sync", "true"));

    private Model twoRounds() throws Exception {
        return fluss(
                        TableShape.of("k INT NOT NULL, p STRING NOT NULL, v INT")
                                .key("k", "p")
                                .partitionedBy("p"))
                .put(1, "2020-01-01", 5)
                .tier()
                .put(1, "2020-01-01", 6)
                .tier();
    }

    private FileStoreTable lake(Model table) throws Exception {
        return stack.warehouse().table(table.live().name());
    }

    private void call(Model table, String call) throws Exception {
        operator.rows("CALL lake.sys." + call.replace("?", "'" + table.name() + "'"));
    }

    @Test
    void proceduresThatChangeItsRowsAreRefused() throws Exception {
        Model table = twoRounds();
        call(table, "create_branch(?, 'old')");

        for (String call :
                List.of(
                        "rollback_to(`table` => ?, snapshot_id => CAST(1 AS BIGINT))",
                        "rollback_to_timestamp(?, " + lake(table).snapshot(1).timeMillis() + ")",
                        "fast_forward(?, 'old')",
                        "purge_files(?)",
                        "drop_partition(?, 'p=2020-01-01')",
                        "rescale(`table` => ?, bucket_num => 3, `partition` => 'p=2020-01-01')",
                        "alter_column_default_value(?, 'v', '7')",
                        "remove_unexisting_files(`table` => ?)",
                        "merge_into(target_table => ?, source_table => 'shop.other', merge_condition => 'true', matched_delete_condition => 'true')",
                        "expire_partitions(`table` => ?, expiration_time => '1 d')",
                        "compact(`table` => ?, options => 'partition.expiration-time=1d')",
                        "compact(`table` => ?, options => 'sequence.field=v')",
                        "compact(`table` => ?, options => 'file.format=csv')",
                        "remove_orphan_files(`table` => ?, older_than => '"
                                + LocalDateTime.now().withNano(0).toString().replace('T', ' ')
                                + "')",
                        "copy_files(warehouse => '/backup', database => 'shop', target_warehouse => '"
                                + stack.warehouse().path()
                                + "')",
                        "compact(`table` => ?, order_strategy => 'order', order_by => 'v')",
                        "compact_database(including_tables => ?, table_options => 'merge-engine=first-row')")) {
            assertRefused(() -> call(table, call), "shop.", "the lake of a Fluss");
        }
        assertRefused(
                () -> call(table, "delete_branch(?, 'old,main')"), table.name(), "own folder");

        assertThat(lake(table).latestSnapshot().orElseThrow().id()).isEqualTo(2);
        assertReads(table.put(2, "2020-01-01", 1).tier());
    }

    @Test
    void maintenanceGoesOn() throws Exception {
        Model table = twoRounds();

        for (String call :
                List.of(
                        "create_tag(`table` => ?, tag => 'first', snapshot_id => CAST(1 AS BIGINT))",
                        "rename_tag(?, 'first', 'one')",
                        "compact(`table` => ?, compact_strategy => 'full', options => 'sink.parallelism=1')",
                        "compact_manifest(`table` => ?)",
                        String.format(
                                "copy_files(warehouse => '%s', database => 'shop', `table` => '%s', target_warehouse => '%s', target_database => 'shop', target_table => '%2$s')",
                                stack.warehouse().path(), table.live().name(), newFile()),
                        "expire_snapshots(`table` => ?, retain_max => 1, retain_min => 1)",
                        "delete_tag(?, 'one')",
                        "remove_orphan_files(`table` => ?, mode => 'local')")) {
            call(table, call);
        }
        operator.execute(
                "ALTER TABLE lake.%s SET ('snapshot.time-retained' = '2 d', 'owner' = 'me')",
                table.name());
        operator.execute("ALTER TABLE lake.%s RESET ('snapshot.time-retained')", table.name());

        assertThat(lake(table).snapshotManager().earliestSnapshotId())
                .as("the oldest snapshot, which is that of the seams")
                .isEqualTo(2);
        assertThat(lake(table).latestSnapshot().orElseThrow().id()).isGreaterThan(2);
        assertReads(table.put(1, "2020-01-01", 2));
        assertReads(table.tier());
    }

    @Test
    void anExpiryRuleThatCouldNeverApplyCostsNoRead() throws Exception {
        Model table = twoRounds();

        for (String pattern : List.of("yyyy-MM-ddTHH", "yyyyMMdd")) {
            operator.execute(
                    "ALTER TABLE lake.%s SET ('partition.expiration-time' = '1 d', 'partition.timestamp-formatter' = '%s')",
                    table.name(), pattern);
        }

        table.live().snapshotKv();
        assertThat(sql.rows("SELECT baseline FROM fresh.shop.`%s$seams`", table.live().name()))
                .containsExactly(Row.of("lake"));
    }

    @Test
    void optionsThatChangeItsRowsAreRefused() throws Exception {
        Model table = twoRounds();

        for (String option :
                List.of(
                        "sequence.field=v",
                        "ignore-delete=true",
                        "bucket=3",
                        "file.format=csv",
                        "manifest.format=orc",
                        "deletion-vectors.enabled=true",
                        "record-level.expire-time=1s",
                        "fields.v.default-value=1",
                        "data-file.path-directory=elsewhere",
                        "branch=other",
                        "fluss.table.datalake.enabled=false")) {
            String[] parts = option.split("=");
            assertRefused(
                    () ->
                            operator.execute(
                                    "ALTER TABLE lake.%s SET ('%s' = '%s')",
                                    table.name(), parts[0], parts[1]),
                    table.name(),
                    parts[0]);
        }
        assertRefused(
                () ->
                        operator.execute(
                                "ALTER TABLE lake.%s RESET ('changelog-producer')", table.name()),
                "changelog-producer");

        assertReads(table.put(1, "2020-01-01", 2).tier());
    }

    @Test
    void norDoTheyReachItThroughFluss() throws Exception {
        Model table = twoRounds();
        operator.execute("ALTER TABLE %s SET ('table.datalake.enabled' = 'false')", table);

        assertRefused(
                () -> operator.execute("ALTER TABLE %s SET ('paimon.sequence.field' = 'v')", table),
                table.name(),
                "paimon.sequence.field");
        assertRefused(
                () -> operator.execute("ALTER TABLE %s SET ('paimon.bucket' = '7')", table),
                table.name(),
                "paimon.bucket");
        operator.execute("ALTER TABLE %s SET ('paimon.file.compression' = 'snappy')", table);
        assertRefused(
                () ->
                        operator.execute(
                                "CREATE TABLE fresh.shop.%s (k INT PRIMARY KEY NOT ENFORCED, v INT) WITH ('table.datalake.enabled' = 'true', 'paimon.merge-engine' = 'partial-update')",
                                newName()),
                "paimon.merge-engine");
    }

    @Test
    void aReadRefusesALakeThatGotSuchAnOptionElsewhere() throws Exception {
        Model table = twoRounds();
        stack.warehouse().alter(table.live().name(), SchemaChange.setOption("sequence.field", "v"));

        assertRefused(() -> sql.rows("SELECT * FROM " + table), table.name(), "sequence.field");
        operator.execute("ALTER TABLE lake.%s RESET ('sequence.field')", table.name());
        assertReads(table.put(1, "2020-01-01", 2).tier());

        stack.warehouse().alter(table.live().name(), SchemaChange.setOption("sequence.field", "v"));
        table.put(1, "2020-01-01", 4).put(1, "2020-01-01", 1).tier();
        operator.execute("ALTER TABLE lake.%s RESET ('sequence.field')", table.name());
        assertRefused(() -> sql.rows("SELECT * FROM " + table), table.name(), "sequence.field");
    }

    @Test
    void aReadRefusesALakeThatWasRolledBackElsewhere() throws Exception {
        Model table = twoRounds().put(1, "2020-01-01", 7).tier();

        lake(table).rollbackTo(2);
        assertRefused(() -> sql.rows("SELECT * FROM " + table), table.name(), "rolled back");
        PaimonRows.compact(lake(table), true);
        assertRefused(() -> sql.rows("SELECT * FROM " + table), table.name(), "rolled back");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aCompactionStandsInForTheExpiredSnapshotOfTheSeams(boolean keyed) throws Exception {
        TableShape shape =
                TableShape.of("k INT NOT NULL, v INT")
                        .buckets(1, "k")
                        .option("paimon.compaction.min.file-num", "2");
        Model table = fluss(keyed ? shape.key("k") : shape).put(1, 1).tier().put(1, 2).tier();
        operator.execute(
                "ALTER TABLE lake.%s SET ('snapshot.num-retained.min' = '1', 'snapshot.num-retained.max' = '1')",
                table.name());

        // Lakeseam's own call would keep the snapshot of the seams.
        operator.rows(
                "CALL paimon.sys.compact(`table` => '"
                        + table.name()
                        + "', compact_strategy => 'full')");

        assertThat(lake(table).snapshotManager().earliestSnapshotId()).isEqualTo(3);
        assertReads(table.put(2, 2));
    }

    @Test
    void everyProcedureTakesItsArgumentsAsBefore() throws Exception {
        DataTypeFactory types =
                ((TableEnvironmentInternal) sql.tables()).getCatalogManager().getDataTypeFactory();
        Catalog ours = sql.tables().getCatalog("lake").orElseThrow();
        Catalog theirs = sql.tables().getCatalog("paimon").orElseThrow();
        List<String> names = theirs.listProcedures("shop");

        for (String name : names) {
            List<String> signatures = new ArrayList<>();
            for (Catalog catalog : List.of(ours, theirs)) {
                ProcedureDefinition procedure =
                        new ProcedureDefinition(catalog.getProcedure(new ObjectPath("sys", name)));
                signatures.add(
                        TypeInferenceUtil.generateSignature(
                                        procedure.getTypeInference(types), name, procedure)
                                .lines()
                                .sorted()
                                .collect(joining()));
            }
            assertThat(signatures.get(0)).isEqualTo(signatures.get(1));
        }
        assertThat(names).hasSizeGreaterThan(40);
    }
}
