package io.lakeseam.flink.join.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.source.pushdown.Pushdown;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;

/** What a bucket join reads and computes, be it a declared table or a plain JOIN. */
@Internal
public final class JoinPlan implements Serializable {
    private static final long serialVersionUID = 1L;

    public final JoinNode root;

    /** Each is a partition column of every scan, and rows can match only if they agree in it. */
    private final String[][] partitionKeys;

    /**
     * Null for a plain JOIN, which is never refused: at worst, all of its buckets form one split.
     */
    private final @Nullable JoinedTables declared;

    /** What Flink has pushed into a declared join. */
    private final Filter filter;

    private JoinPlan(
            JoinNode root,
            List<List<String>> partitionKeys,
            @Nullable JoinedTables declared,
            Filter filter) {
        this.root = root;
        this.filter = filter;
        this.partitionKeys =
                partitionKeys.stream()
                        .map(key -> key.toArray(new String[0]))
                        .toArray(String[][]::new);
        this.declared = declared;
    }

    /** For a plain JOIN, whose scans the caller has found to be bucketed alike. */
    public static JoinPlan of(JoinNode root, List<List<String>> partitionKeys) {
        return new JoinPlan(root, partitionKeys, null, Filter.ALL);
    }

    /** For a declared join. The filter only skips work, and the caller filters again. */
    public static JoinPlan ofDeclared(JoinedTables tables, RowType result, Filter filter) {
        JoinColumns columns = new JoinColumns(tables, result);
        Function<JoinSide, JoinNode.Input> input =
                side ->
                        new JoinNode.Input(
                                new JoinNode.Scan(
                                        tables.table(side),
                                        Pushdown.of(columns.read(side))
                                                .withFilter(columns.filter(side, filter))),
                                RowTypes.indexes(columns.read(side), tables.keys(side)),
                                columns.positions(side));
        List<List<String>> partitionKeys =
                IntStream.range(0, tables.keys(JoinSide.LEFT).size())
                        .filter(
                                key ->
                                        Stream.of(JoinSide.values())
                                                .allMatch(
                                                        side ->
                                                                tables.table(side)
                                                                        .layout()
                                                                        .partitionKey()
                                                                        .contains(
                                                                                tables.keys(side)
                                                                                        .get(key))))
                        .mapToObj(
                                key ->
                                        List.of(
                                                tables.keys(JoinSide.LEFT).get(key),
                                                tables.keys(JoinSide.RIGHT).get(key)))
                        .collect(toList());
        return new JoinPlan(
                new JoinNode.Pair(
                        tables.type(),
                        input.apply(JoinSide.LEFT),
                        input.apply(JoinSide.RIGHT),
                        null,
                        result),
                partitionKeys,
                tables,
                filter);
    }

    public List<SourceTable> tables() {
        return root.scans().stream().map(scan -> scan.table).collect(toList());
    }

    /** One scan's columns of the partition keys. */
    List<String> partitionKey(int scan) {
        return Stream.of(partitionKeys).map(key -> key[scan]).collect(toList());
    }

    /** The budget of each hash table. The joins of a plain JOIN share the least scan.memory. */
    long memory(List<JoinSide> builds) {
        return declared != null
                ? declared.memory(builds.get(0))
                : tables().stream().mapToLong(table -> table.settings.memory).min().orElseThrow()
                        / builds.size();
    }

    /** Refuses the layouts that the job has found, if a declared join cannot be made of them. */
    void check(List<TableLayout> layouts) {
        if (declared != null) {
            declared.check(layouts.get(0), layouts.get(1));
        }
    }

    /**
     * As {@link JoinedTables#groups}, given the layouts that the job has found and the bucket
     * counts of each scan's works.
     */
    int groups(List<TableLayout> layouts, List<Set<Integer>> counts) {
        if (declared != null) {
            return declared.groups(counts.get(0), counts.get(1));
        }
        List<SourceTable> planned = tables();
        boolean hashedAsPlanned =
                IntStream.range(0, layouts.size())
                                .allMatch(i -> layouts.get(i).hashesAs(planned.get(i).layout()))
                        && counts.stream().flatMap(Set::stream).allMatch(count -> count > 0);
        return hashedAsPlanned ? commonFactor(counts.stream().flatMap(Set::stream)) : 1;
    }

    /** The greatest common factor, or 0 of no numbers. */
    public static int commonFactor(Stream<Integer> counts) {
        return counts.map(BigInteger::valueOf).reduce(BigInteger.ZERO, BigInteger::gcd).intValue();
    }

    /**
     * All that the order of a split's rows depends on. A plain JOIN runs only in batch jobs, which
     * resume no split.
     */
    List<?> signature() {
        List<Object> parts = new ArrayList<>(List.of(this));
        for (JoinSide side : declared == null ? new JoinSide[0] : JoinSide.values()) {
            parts.add(requireNonNull(declared).keys(side));
        }
        root.scans().forEach(scan -> parts.add(scan.pushdown.columns()));
        parts.add(filter.canonical());
        return parts;
    }

    @Override
    public String toString() {
        return declared != null
                ? declared.toString()
                : tables().stream()
                        .map(table -> table.location().toString())
                        .collect(joining(" JOIN "));
    }
}
