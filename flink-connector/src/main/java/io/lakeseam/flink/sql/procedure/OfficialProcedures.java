package io.lakeseam.flink.sql.procedure;

import static io.lakeseam.flink.error.Failures.refuse;
import static io.lakeseam.flink.error.Failures.unavailable;

import io.lakeseam.flink.compat.ProcedureProxy;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.error.Failures;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.paimon.repair.FileIndexRewrites;
import io.lakeseam.flink.paimon.repair.ProcedureCatalog;
import io.lakeseam.flink.paimon.repair.UnrepairedWrites;
import io.lakeseam.flink.store.Store;
import io.lakeseam.flink.table.TableName;
import java.util.concurrent.Callable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.procedures.Procedure;
import org.apache.flink.types.Row;
import org.apache.paimon.table.FileStoreTable;

/** Checks each call of an official catalog's procedure before it runs. */
@Internal
public final class OfficialProcedures {
    private OfficialProcedures() {}

    public static Procedure guarded(String name, Procedure official, StoreAddress address) {
        return ProcedureProxy.guarded(
                official,
                (arguments, call) -> {
                    if (!Store.at(address).hasSeams()) {
                        try (PaimonCatalog catalog = PaimonCatalog.unguarded(address)) {
                            check(new ProcedureCall(name, arguments, catalog));
                        }
                    }
                    return withoutSecrets(name, call, address);
                });
    }

    private static Object[] withoutSecrets(
            String name, Callable<Object[]> call, StoreAddress address) throws Exception {
        try {
            Object[] results = call.call();
            if (name.equals("get_cluster_configs")) {
                for (Object result : results) {
                    Row setting = (Row) result;
                    String value = setting.getFieldAs(1);
                    if (value != null) {
                        setting.setField(1, Secrets.hide(setting.<String>getFieldAs(0), value));
                    }
                }
            }
            return results;
        } catch (Exception e) {
            if (address.safeCause(e) == null) {
                throw unavailable(
                        null,
                        "sys.%s failed: %s. Check its arguments, and the catalog's options.",
                        name,
                        address.redact(Failures.reason(e)));
            }
            throw e;
        }
    }

    /** Paimon deletes a branch's folder, and that of the main branch is the table's own. */
    private static void checkBranches(ProcedureCall call) {
        for (String branch : call.argument("branch").orElse("").split(",", -1)) {
            if (branch.strip().matches("(?i)main||.*/.*")) {
                throw refuse(
                        "Cannot delete the branch '%s' of %s: Paimon would delete the table's own folder, or one beside it. Name a branch that $branches lists. To remove the table, drop it.",
                        branch, call.argument("table").orElse("a table"));
            }
        }
    }

    private static void check(ProcedureCall call) {
        if (call.procedure.equals("delete_branch")) {
            checkBranches(call);
        }
        call.tables().forEach((name, table) -> check(call, name, table));
    }

    private static void check(ProcedureCall call, TableName name, FileStoreTable table) {
        LakeProcedures.check(call, name, table);
        if (call.procedure.equals(FileIndexRewrites.PROCEDURE)) {
            FileIndexRewrites.check(table, call.argument("partitions"));
        }
        if (!ProcedureCatalog.paimonFindsTheFactory()) {
            UnrepairedWrites.check(call.procedure, table, call.options());
        }
    }
}
