package io.lakeseam.e2e.ship;

import org.apache.flink.table.api.EnvironmentSettings;
import org.apache.flink.table.api.TableEnvironment;

/** A job that runs its arguments as statements of the Table API, and prints their results. */
public final class TableProgram {
    private TableProgram() {}

    public static void main(String[] statements) {
        TableEnvironment tables = TableEnvironment.create(EnvironmentSettings.inBatchMode());
        for (String statement : statements) {
            tables.executeSql(statement).print();
        }
    }
}
