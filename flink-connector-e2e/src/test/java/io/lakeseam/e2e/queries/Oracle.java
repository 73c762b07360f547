package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.apache.flink.types.Row;

/** SQLite, which runs each query over the rows that were written. Times are epoch milliseconds. */
final class Oracle implements AutoCloseable {
    private final Connection database = DriverManager.getConnection("jdbc:sqlite::memory:");

    Oracle() throws SQLException {}

    void load(String name, Collection<String> columns, List<Row> rows) throws SQLException {
        try (Statement statement = database.createStatement()) {
            statement.execute("DROP TABLE IF EXISTS " + name);
            statement.execute(
                    "CREATE TABLE "
                            + name
                            + " ("
                            + columns.stream()
                                    .map(
                                            column ->
                                                    column
                                                            + (Set.of("a", "b", "s")
                                                                            .contains(column)
                                                                    ? " TEXT"
                                                                    : " INTEGER"))
                                    .collect(joining(", "))
                            + ")");
        }
        String places = String.join(", ", Collections.nCopies(columns.size(), "?"));
        try (PreparedStatement insert =
                database.prepareStatement("INSERT INTO " + name + " VALUES (" + places + ")")) {
            for (Row row : plain(rows)) {
                for (int i = 0; i < row.getArity(); i++) {
                    insert.setObject(i + 1, row.getField(i));
                }
                insert.execute();
            }
        }
    }

    List<Row> rows(String query) throws SQLException {
        List<Row> rows = new ArrayList<>();
        try (Statement statement = database.createStatement();
                ResultSet result = statement.executeQuery(query)) {
            while (result.next()) {
                Row row = new Row(result.getMetaData().getColumnCount());
                for (int i = 0; i < row.getArity(); i++) {
                    row.setField(i, result.getObject(i + 1));
                }
                rows.add(row);
            }
        }
        return plain(rows);
    }

    /** The rows with every number and time as a long. */
    static List<Row> plain(List<Row> rows) {
        return rows.stream()
                .map(
                        row ->
                                Row.of(
                                        IntStream.range(0, row.getArity())
                                                .mapToObj(row::getField)
                                                .map(Oracle::plainValue)
                                                .toArray()))
                .collect(toList());
    }

    private static Object plainValue(Object value) {
        if (value instanceof LocalDateTime) {
            return ((LocalDateTime) value).toInstant(ZoneOffset.UTC).toEpochMilli();
        }
        if (value instanceof Instant) {
            return ((Instant) value).toEpochMilli();
        }
        return value instanceof Number ? (Object) ((Number) value).longValue() : value;
    }

    @Override
    public void close() throws SQLException {
        database.close();
    }
}
