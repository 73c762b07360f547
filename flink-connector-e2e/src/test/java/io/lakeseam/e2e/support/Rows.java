package io.lakeseam.e2e.support;

import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.table.api.DataTypes;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.data.conversion.DataStructureConverter;
import org.apache.flink.table.data.conversion.DataStructureConverters;
import org.apache.flink.table.runtime.typeutils.RowDataSerializer;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.Row;
import org.apache.flink.types.RowKind;

/** Converts between Flink's internal rows and plain ones, which tests can compare and print. */
public final class Rows {
    private final DataStructureConverter<Object, Object> converter;
    private final RowDataSerializer serializer;

    public Rows(RowType type) {
        this.converter = DataStructureConverters.getConverter(DataTypes.of(type));
        this.serializer = new RowDataSerializer(type);
        converter.open(Rows.class.getClassLoader());
    }

    public RowData internal(Row row) {
        return (RowData) converter.toInternal(row);
    }

    public Row plain(RowData row) {
        return comparable((Row) converter.toExternal(serializer.copy(row)));
    }

    /** The row without its field names, which would make it differ from an equal one. */
    public static Row comparable(Row row) {
        return Row.ofKind(
                row.getKind(),
                IntStream.range(0, row.getArity())
                        .mapToObj(row::getField)
                        .map(Rows::comparableValue)
                        .toArray());
    }

    private static Object comparableValue(Object value) {
        if (value instanceof Map) {
            Map<Object, Object> map = new LinkedHashMap<>();
            ((Map<?, ?>) value).forEach((key, entry) -> map.put(key, comparableValue(entry)));
            return map;
        }
        if (value instanceof Object[]) {
            Object[] elements = ((Object[]) value).clone();
            Arrays.setAll(elements, i -> comparableValue(elements[i]));
            return elements;
        }
        return value instanceof Row ? comparable((Row) value) : value;
    }

    public static Row withKind(RowKind kind, Row row) {
        Row copy = comparable(row);
        copy.setKind(kind);
        return copy;
    }

    /** Applies a changelog, and fails on the retraction of a row that is not there. */
    public static List<Row> apply(List<Row> changelog) {
        Map<Row, Integer> counts = new HashMap<>();
        for (Row change : changelog) {
            boolean adds =
                    change.getKind() == RowKind.INSERT || change.getKind() == RowKind.UPDATE_AFTER;
            assertThat(counts.merge(withKind(RowKind.INSERT, change), adds ? 1 : -1, Integer::sum))
                    .as("copies left after %s", change)
                    .isNotNegative();
        }
        return counts.entrySet().stream()
                .flatMap(row -> Collections.nCopies(row.getValue(), row.getKey()).stream())
                .collect(toList());
    }
}
