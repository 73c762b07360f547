package io.lakeseam.flink.sql.source;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.Session;
import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.sql.declaration.Declarations;
import io.lakeseam.flink.sql.declaration.SqlTable;
import io.lakeseam.flink.table.ChangeMode;
import io.lakeseam.flink.table.RowTypes;
import java.util.List;
import java.util.Set;
import org.apache.flink.table.factories.DynamicTableFactory;
import org.apache.flink.table.types.logical.RowType;

/** Refuses a declaration or a runtime mode under which a scan would give wrong rows. */
final class ScanChecks {
    private ScanChecks() {}

    static void checkDeclaration(SqlTable sql, SourceTable table, RowType columns) {
        DynamicTableFactory.Context context = sql.context;
        Session session = sql.session();
        TableLocation location = table.location();
        boolean follows = table.settings.follows;
        RowTypes.checkReadable(location, table.layout().rowType(), columns);
        List<String> key = Declarations.primaryKey(context);
        Declarations.checkPrimaryKey(location, key, table.layout());
        if (!session.streaming && (follows || table.changes() != ChangeMode.INSERT)) {
            throw refuse(
                    "Cannot read %s in a batch job: this read %s. Set execution.runtime-mode to STREAMING, or read %s.",
                    location,
                    follows ? "never ends" : "is a changelog",
                    follows
                            ? "the whole table"
                            : "the same range of `" + location.name().table() + "$changes`");
        }
        if (table.changes() == ChangeMode.UPSERT
                && !Set.copyOf(key).equals(Set.copyOf(table.layout().primaryKey()))) {
            throw refuse(
                    "Cannot read the changes of %s without its key: its log has no old rows (table.changelog.image is WAL). Declare PRIMARY KEY %s NOT ENFORCED.",
                    location, table.layout().primaryKey());
        }
        table.checkOneCut(context.getConfiguration());
    }
}
