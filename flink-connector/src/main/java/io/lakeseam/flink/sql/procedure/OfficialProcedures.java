package io.lakeseam.flink.sql.procedure;

import io.lakeseam.flink.compat.ProcedureProxy;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.paimon.PaimonCatalog;
import io.lakeseam.flink.store.Store;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.procedures.Procedure;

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
                    return call.call();
                });
    }

    private static void check(ProcedureCall call) {
        call.tables().forEach((name, table) -> LakeProcedures.check(call, name, table));
    }
}
