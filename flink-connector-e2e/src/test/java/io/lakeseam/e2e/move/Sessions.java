package io.lakeseam.e2e.move;

import io.lakeseam.e2e.stack.Sql;
import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.support.StackTest;
import java.util.Map;

/** Streaming sessions whose catalogs differ in the one word. */
final class Sessions {
    private Sessions() {}

    /**
     * A session in the catalog {@code live} over Fluss, that also has {@code history} over Paimon.
     *
     * @param savepoint null to start afresh
     */
    static Sql of(Stack stack, String live, String history, String savepoint, String... settings) {
        Map<String, String> all = StackTest.map(settings);
        all.putIfAbsent("execution.checkpointing.interval", "1000d");
        all.put(
                "execution.checkpointing.dir",
                stack.directory().resolve("checkpoints").toUri().toString());
        if (savepoint != null) {
            all.put("execution.savepoint.path", savepoint);
        }
        Sql session = stack.sql(all);
        session.execute(
                "CREATE CATALOG live WITH ('type' = '%s', 'default-database' = 'shop', %s)",
                live, Sql.with(stack.fluss()));
        session.execute(
                "CREATE CATALOG history WITH ('type' = '%s', %s)",
                history, Sql.with(stack.warehouse().options()));
        session.execute("USE CATALOG live");
        return session;
    }
}
