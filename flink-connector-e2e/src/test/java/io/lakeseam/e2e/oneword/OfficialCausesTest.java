package io.lakeseam.e2e.oneword;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.StackTest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;
import org.apache.flink.util.ExceptionUtils;
import org.apache.fluss.exception.AuthenticationException;
import org.apache.fluss.exception.AuthorizationException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A refusal in Lakeseam's words has the official connector's error as its root cause. */
class OfficialCausesTest extends StackTest {

    private static void assertSameCause(Twins twins, String statement, String... words) {
        Throwable official = catchThrowable(() -> twins.official.run(statement));
        Throwable ours = catchThrowable(() -> twins.ours.run(statement));

        assertThat(ours).hasRootCause(assertThat(official).rootCause().actual());
        assertRefused(() -> ExceptionUtils.rethrow(ours), words);
    }

    @ParameterizedTest
    @ValueSource(strings = {"'bucket' = '-1'", "'bucket' = '2', 'bucket-key' = 'k'"})
    void aDeletionInATableThatOnlyAppends(String buckets) throws Exception {
        Twins twins = Twins.overPaimon(stack, Map.of());
        twins.run("CREATE TABLE t (k INT) WITH (" + buckets + ")");
        for (Sql session : List.of(twins.official, twins.ours)) {
            session.tables()
                    .createTemporaryView(
                            "changes",
                            session.tables()
                                    .fromChangelogStream(
                                            session.environment()
                                                    .fromData(Row.ofKind(RowKind.DELETE, 1)),
                                            Schema.derived(),
                                            ChangelogMode.all()));
        }

        assertSameCause(twins, "INSERT INTO t SELECT * FROM changes", "default.t", "ignore-delete");
    }

    @Test
    void anInsertAfterTheBucketCountHasChanged() throws Exception {
        Twins twins = Twins.overPaimon(stack);
        twins.run(
                "CREATE TABLE t (k INT, p INT, PRIMARY KEY (k, p) NOT ENFORCED) PARTITIONED BY (p) WITH ('bucket' = '1')",
                "INSERT INTO t VALUES (1, 7)",
                "ALTER TABLE t SET ('bucket' = '2')");

        assertSameCause(
                twins,
                "INSERT INTO t VALUES (1, 7), (2, 7), (3, 7), (4, 7), (5, 7), (6, 7)",
                "default.t",
                "p=7",
                "INSERT OVERWRITE");
        assertThat(twins.same("SELECT * FROM t")).containsExactly(Row.of(1, 7));
    }

    @Test
    void anUpsertMaterializerBeforeAMergeEngine() throws Exception {
        Twins twins = Twins.overPaimon(stack, map("table.exec.sink.upsert-materialize", "FORCE"));
        twins.run(
                "CREATE TABLE t (k INT, v INT, PRIMARY KEY (k) NOT ENFORCED) WITH ('bucket' = '1', 'merge-engine' = 'partial-update')");

        assertSameCause(
                twins,
                "INSERT INTO t SELECT MAX(v), k FROM (VALUES (1, 2), (1, 3)) AS s (k, v) GROUP BY k",
                "default.t",
                "upsert-materialize");
    }

    @Test
    void twoOptionsThatEachChooseASnapshot() throws Exception {
        Twins twins = Twins.overPaimon(stack);
        twins.run("CREATE TABLE t (k INT)", "INSERT INTO t VALUES (1)");

        for (String other : List.of("scan.timestamp-millis", "scan.tag-name")) {
            assertSameCause(
                    twins,
                    "SELECT * FROM t" + hint("scan.snapshot-id", "1", other, "1"),
                    "default.t",
                    "scan.snapshot-id",
                    other);
        }
    }

    @Test
    void theLakeOfATableThatIsNotTiered() throws Exception {
        Twins twins = Twins.overFluss(stack);
        String table = newName();
        twins.ours.run("CREATE TABLE shop.%s (k INT)", table);

        assertSameCause(
                twins, "SELECT * FROM shop.`" + table + "$lake`", table, "table.datalake.enabled");
    }

    @Test
    void aUserWhomFlussTurnsAway() throws Exception {
        Map<String, String> server =
                map(
                        "bind.listeners",
                        "CLIENT://127.0.0.1:0,FLUSS://127.0.0.1:0",
                        "security.protocol.map",
                        "CLIENT:sasl",
                        "security.sasl.enabled.mechanisms",
                        "plain",
                        "security.sasl.plain.jaas.config",
                        "org.apache.fluss.security.auth.sasl.plain.PlainLoginModule required user_owner=\"owner-word\" user_guest=\"guest-word\";",
                        "authorizer.enabled",
                        "true",
                        "super.users",
                        "User:owner");
        try (Stack secured =
                new Stack(1, server, login("owner", "owner-word"), new Configuration())) {
            Sql session = secured.batch();
            session.run("CREATE TABLE fresh.shop.t (k INT, v INT, PRIMARY KEY (k) NOT ENFORCED)");
            session.run("INSERT INTO fresh.shop.t VALUES (1, 2)");
            session.run(
                    "CALL fresh.sys.add_acl('cluster.shop.t', 'ALLOW', 'User:guest', 'DESCRIBE', '*')");
            declareAs(session, secured, "guest", "guest-word");

            session.run("CREATE TABLE fresh.shop.t_log (k INT, v INT)");
            session.run(
                    "CALL fresh.sys.add_acl('cluster.shop.t_log', 'ALLOW', 'User:guest', 'DESCRIBE', '*')");
            session.execute(
                    "CREATE CATALOG guests WITH ('type' = 'lakeseam', 'default-database' = 'shop', 'bootstrap.servers' = '%s', %s)",
                    secured.servers().address(), Sql.with(login("guest", "guest-word")));

            for (String query :
                    List.of(
                            "SELECT * FROM guest",
                            "SELECT * FROM guest WHERE k = 1",
                            "SELECT * FROM guest LIMIT 1",
                            "SELECT COUNT(*) FROM guest",
                            "SELECT COUNT(*) FROM guests.shop.t_log")) {
                Throwable denied = catchThrowable(() -> session.rows(query));
                assertThat(denied).hasRootCauseInstanceOf(AuthorizationException.class);
                assertRefused(() -> ExceptionUtils.rethrow(denied), "shop.t", "Grant this user");
                assertThat(ExceptionUtils.stringifyException(denied)).doesNotContain("guest-word");
            }

            // A tail that is in the cache is not given to a user who has lost the right to read it.
            String acl =
                    "CALL fresh.sys.%s_acl('cluster.shop.t', 'ALLOW', 'User:guest', 'READ', '*')";
            session.run(acl, "add");
            session.rows("SELECT * FROM guest");
            assertThat(session.rows("SELECT * FROM guest")).hasSize(1);
            assertThat(session.metric("cachedTailRows")).isEqualTo(1);
            session.run(acl, "drop");
            Throwable refusal =
                    await().pollInSameThread()
                            .until(
                                    () -> catchThrowable(() -> session.rows("SELECT * FROM guest")),
                                    Objects::nonNull);
            assertThat(refusal).hasRootCauseInstanceOf(AuthorizationException.class);

            declareAs(session, secured, "owner", "wrong-word");
            Throwable unknown = catchThrowable(() -> session.rows("SELECT * FROM owner"));
            assertThat(unknown).hasRootCauseInstanceOf(AuthenticationException.class);
            assertThat(ExceptionUtils.stringifyException(unknown)).doesNotContain("wrong-word");
        }
    }

    private static Map<String, String> login(String user, String password) {
        return map(
                "client.security.protocol",
                "sasl",
                "client.security.sasl.mechanism",
                "plain",
                "client.security.sasl.username",
                user,
                "client.security.sasl.password",
                password);
    }

    /** Declares shop.t under the name of a user, with that user's login. */
    private static void declareAs(Sql session, Stack secured, String user, String password) {
        Map<String, String> options = new HashMap<>(secured.fluss());
        options.putAll(login(user, password));
        options.putAll(map("connector", "lakeseam", "table", "shop.t"));
        session.execute(
                "CREATE TEMPORARY TABLE %s (k INT, v INT, PRIMARY KEY (k) NOT ENFORCED) WITH (%s)",
                user, Sql.with(options));
    }
}
