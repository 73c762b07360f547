package io.lakeseam.flink.context;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;

import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.store.FrozenLake;
import io.lakeseam.flink.store.FrozenTable;
import io.lakeseam.flink.table.TableLayout;
import io.lakeseam.flink.table.TableName;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** Reads the context format, which docs/read-contexts.md specifies. It trusts nothing in it. */
final class ContextParser {
    private static final int MAX_TYPE_DEPTH = 64;
    private static final Pattern ID = Pattern.compile("[A-Za-z0-9-]{1,64}");

    private ContextParser() {}

    static ReadContext parse(byte[] json, String origin) {
        JsonValue root = JsonValue.parse(json, origin);
        long version = root.get("version").number(1, Long.MAX_VALUE);
        if (version > ContextWriter.VERSION) {
            throw refuse(
                    "Cannot use the read context in %s: it has version %d, and this release reads up to version %d. Upgrade Lakeseam.",
                    origin, version, ContextWriter.VERSION);
        }
        boolean fluss = oneOf(root.get("kind"), List.of("paimon", "fluss")) == 1;
        JsonValue id = root.get("id");
        id.check(ID.matcher(id.text()).matches(), "must be 1 to 64 letters, digits and hyphens");
        JsonValue table = root.get("table");
        TableLayout layout = layout(root.get("schema"));
        FrozenLake lake = root.find("lake").map(ContextParser::lake).orElse(null);
        Optional<JsonValue> until =
                root.find("lake").flatMap(node -> node.find("until")).filter(field -> version >= 2);
        if (until.isPresent()) {
            until.get().check(fluss && !layout.hasPrimaryKey(), "is only for a log table of Fluss");
            lake = requireNonNull(lake).upTo(until.get().natural());
        }
        FrozenTable frozen =
                new FrozenTable(
                        name(table), fluss ? table.get("id").natural() : null, layout, lake);
        PartitionScope scope =
                root.find("scope")
                        .map(node -> scope(node, layout))
                        .orElse(PartitionScope.WHOLE_TABLE);
        Instant captured = root.get("captured_at").instant();
        List<PartitionRanges> partitions = partitions(root.get("partitions"), frozen);
        Instant retained = root.find("retained_until").map(JsonValue::instant).orElse(null);
        Instant asOf = root.find("as_of").map(JsonValue::instant).orElse(null);
        return new ReadContext(id.text(), captured, asOf, frozen, scope, partitions, retained);
    }

    private static int oneOf(JsonValue value, List<String> known) {
        value.check(known.contains(value.text()), "must be one of " + known);
        return known.indexOf(value.text());
    }

    private static TableName name(JsonValue node) {
        return new TableName(node.get("database").text(), node.get("name").text());
    }

    private static FrozenLake lake(JsonValue node) {
        return new FrozenLake(
                name(node), node.get("snapshot_id").natural(), node.get("snapshot_time").natural());
    }

    private static TableLayout layout(JsonValue schema) {
        List<RowType.RowField> fields = new ArrayList<>();
        Set<String> names = new HashSet<>();
        for (JsonValue column : schema.get("columns").elements()) {
            String name = column.get("name").text();
            column.check(
                    !name.isBlank() && names.add(name), "needs a name that no other column has");
            fields.add(new RowType.RowField(name, type(column.get("type"))));
        }
        schema.check(!fields.isEmpty(), "has no columns");
        return new TableLayout(
                schema.get("id").number(0, Integer.MAX_VALUE),
                new RowType(false, fields),
                key(schema.get("primary_key"), names),
                key(schema.get("partition_key"), names),
                key(schema.get("bucket_key"), names),
                (int) schema.get("bucket_count").number(-2, Integer.MAX_VALUE),
                schema.get("bucket_function").text());
    }

    private static List<String> key(JsonValue key, Set<String> columns) {
        List<String> names = key.texts();
        key.check(
                columns.containsAll(names) && new HashSet<>(names).size() == names.size(),
                "must name columns of the schema, each once");
        return names;
    }

    private static LogicalType type(JsonValue value) {
        // Flink's parser recurses, and would load classes for a RAW type, which needs quotes.
        int depth = 0;
        boolean inName = false;
        for (char c : value.text().toCharArray()) {
            inName ^= c == '`';
            depth += inName ? 0 : c == '<' ? 1 : c == '>' ? -1 : 0;
            value.check(
                    depth <= MAX_TYPE_DEPTH && (inName || c != '\''),
                    "is not a type that a table can have");
        }
        try {
            LogicalType type =
                    LogicalTypeParser.parse(value.text(), ContextParser.class.getClassLoader());
            checkStorable(type);
            return type;
        } catch (RuntimeException | StackOverflowError e) {
            throw value.error("is not a type that a table can have");
        }
    }

    private static void checkStorable(LogicalType type) {
        if (Storage.of(type) == Storage.NESTED) {
            type.getChildren().forEach(ContextParser::checkStorable);
        }
    }

    private static PartitionScope scope(JsonValue scope, TableLayout layout) {
        List<Map<String, String>> specs = new ArrayList<>();
        for (JsonValue spec : scope.get("partitions").elements()) {
            spec.check(
                    layout.partitionKey().containsAll(spec.fieldNames()),
                    "must name partition columns only");
            specs.add(
                    spec.fieldNames().stream()
                            .collect(toMap(name -> name, name -> spec.get(name).text())));
        }
        return new PartitionScope(specs, scope.get("outside").texts());
    }

    private static List<PartitionRanges> partitions(JsonValue array, FrozenTable table) {
        List<JsonValue> nodes = array.elements();
        boolean partitioned = !table.layout().partitionKey().isEmpty();
        if (table.flussId() == null) {
            array.check(nodes.isEmpty(), "must be empty for a Paimon table");
        } else {
            array.check(
                    partitioned || nodes.size() == 1,
                    "must have exactly one entry for a table without partitions");
        }
        Set<Object> seen = new HashSet<>();
        List<PartitionRanges> partitions = new ArrayList<>();
        for (JsonValue node : nodes) {
            String name = partitioned ? node.get("name").text() : null;
            Long id = partitioned ? node.get("id").natural() : null;
            node.check(
                    !partitioned || (seen.add(name) && seen.add(id)),
                    "repeats the name or id of another partition");
            partitions.add(new PartitionRanges(name, id, buckets(node, table)));
        }
        return partitions;
    }

    private static List<BucketRange> buckets(JsonValue partition, FrozenTable table) {
        long count = partition.get("bucket_count").number(1, Integer.MAX_VALUE);
        JsonValue array = partition.get("buckets");
        Map<Integer, BucketRange> ranges = new TreeMap<>();
        List<String> baselines =
                Stream.of(Baseline.values()).map(Baseline::wireName).collect(toList());
        for (JsonValue node : array.elements()) {
            int bucket = (int) node.get("bucket").number(0, count - 1);
            Baseline baseline =
                    List.of(Baseline.values()).get(oneOf(node.get("baseline"), baselines));
            node.check(
                    baseline != Baseline.LAKE || table.lake() != null,
                    "has the baseline 'lake', but the context has no lake");
            node.check(
                    baseline != Baseline.KV_SNAPSHOT || table.layout().hasPrimaryKey(),
                    "has a KV snapshot, but the table has no primary key");
            long start = node.get("start").natural();
            long stop = node.get("stop").number(0, Long.MAX_VALUE - 1);
            node.check(start <= stop, "has a reversed range, from " + start + " to " + stop);
            long snapshot =
                    baseline == Baseline.KV_SNAPSHOT ? node.get("kv_snapshot_id").natural() : -1;
            long earliest = node.get("earliest").natural();
            BucketRange range = new BucketRange(bucket, baseline, snapshot, start, stop, earliest);
            node.check(ranges.put(bucket, range) == null, "repeats bucket " + bucket);
        }
        for (int bucket = 0; bucket < count; bucket++) {
            if (!ranges.containsKey(bucket)) {
                throw array.error("lacks bucket " + bucket);
            }
        }
        return new ArrayList<>(ranges.values());
    }
}
