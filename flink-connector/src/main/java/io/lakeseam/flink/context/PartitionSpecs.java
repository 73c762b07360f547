package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.store.StoredTable;
import io.lakeseam.flink.store.TableHead;
import io.lakeseam.flink.table.PartitionNames;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.flink.table.types.logical.LogicalType;

/** The partitions that a user names for a context, as the table spells them. */
final class PartitionSpecs {
    private final StoredTable store;
    private final TableHead head;
    private final List<String> key;

    PartitionSpecs(StoredTable store, TableHead head) {
        this.store = store;
        this.head = head;
        this.key = head.table.layout().partitionKey();
    }

    /**
     * Refuses a spec that is surely a typing mistake. One that merely has no partition yet is
     * taken: a day without rows is frozen like any other.
     */
    Map<String, String> check(Map<String, String> given) {
        if (given.isEmpty() || !key.containsAll(given.keySet())) {
            throw refuse(
                    "Cannot freeze %s for the partition %s: its partition columns are %s. Give values for one or more of those.",
                    head.table.name(), given, key);
        }
        Map<String, String> spec = new HashMap<>(given);
        spec.replaceAll(this::respell);
        List<List<String>> known =
                head.partitionIds.keySet().stream().map(PartitionNames::parts).collect(toList());
        if (known.stream().noneMatch(values -> matches(spec, values, text -> text))) {
            checkNoneIsMeant(spec, known);
        }
        return spec;
    }

    private String respell(String column, String text) {
        LogicalType type = typeOf(column);
        Optional<String> name = PartitionNames.respell(text, type);
        if (name.isEmpty()) {
            throw refuse(
                    "Cannot freeze %s for the partition %s=%s: that is no %s. Write it as SHOW PARTITIONS does.",
                    head.table.name(), column, text, type.copy(true));
        }
        return name.get();
    }

    private void checkNoneIsMeant(Map<String, String> spec, List<List<String>> live) {
        List<List<String>> known = new ArrayList<>(live);
        if (head.table.lake() != null) {
            store.lake()
                    .partitions()
                    .forEach(values -> known.add(key.stream().map(values::get).collect(toList())));
        }
        if (known.stream().anyMatch(values -> matches(spec, values, text -> text))) {
            return;
        }
        for (List<String> values : known) {
            if (matches(spec, values, PartitionSpecs::loosely)) {
                throw refuse(
                        "Cannot freeze %s for the partition %s: it has none, but has %s with the values %s. Write them so.",
                        head.table.name(), spec, key, values);
            }
        }
    }

    private boolean matches(
            Map<String, String> spec, List<String> values, UnaryOperator<String> form) {
        for (Map.Entry<String, String> column : spec.entrySet()) {
            String stored = values.get(key.indexOf(column.getKey()));
            // The lake spells some types in its own way.
            String name = PartitionNames.respell(stored, typeOf(column.getKey())).orElse(stored);
            if (!form.apply(name).equals(form.apply(column.getValue()))) {
                return false;
            }
        }
        return true;
    }

    private LogicalType typeOf(String column) {
        return RowTypes.field(head.table.layout().rowType(), column).getType();
    }

    /** A value without its letter case, its leading zeros and the kind of its separators. */
    private static String loosely(String value) {
        return value.toLowerCase(Locale.ROOT)
                .replaceAll("(?<!\\d)0+(?=\\d)", "")
                .replaceAll("^['\"\\s]+|['\"\\s]+$", "")
                .replaceAll("(?<=\\w)[-/_. ](?=\\w)", "-");
    }
}
