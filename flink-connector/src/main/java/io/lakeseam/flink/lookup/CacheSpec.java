package io.lakeseam.flink.lookup;

import static io.lakeseam.flink.error.Failures.refuse;

import io.lakeseam.flink.config.TableLocation;
import io.lakeseam.flink.context.ReadContext;
import io.lakeseam.flink.data.Storage;
import io.lakeseam.flink.lookup.rows.RowCodec;
import io.lakeseam.flink.scan.plan.ScanSpec;
import io.lakeseam.flink.scan.plan.SourceTable;
import io.lakeseam.flink.table.Filter;
import io.lakeseam.flink.table.RowTypes;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.logical.RowType;

/** What the cache of one lookup join holds. */
@Internal
public final class CacheSpec implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Its columns are the join's, and then those of the primary key that the join leaves out. */
    final ScanSpec scan;

    final int outputFields;
    final RowType key;

    /**
     * @param table one that follows its log, or else one at a fixed moment
     * @param filter Flink applies it again
     */
    public CacheSpec(SourceTable table, RowType output, List<String> key, Filter filter) {
        this.key = RowTypes.select(output, key);
        for (RowType.RowField column : this.key.getFields()) {
            if (Storage.of(column.getType()) == Storage.NESTED) {
                throw refuse(
                        "Cannot look up %s by its column '%s': a key cannot be of the type %s. Join on flat columns alone.",
                        table.location(), column.getName(), column.getType().asSummaryString());
            }
        }
        List<RowType.RowField> columns = new ArrayList<>(output.getFields());
        RowType primaryKey = RowTypes.select(table.layout().rowType(), table.layout().primaryKey());
        primaryKey.getFields().stream()
                .filter(column -> output.getFieldIndex(column.getName()) < 0)
                .forEach(columns::add);
        RowType held = new RowType(columns);
        this.outputFields = output.getFieldCount();
        this.scan = new ScanSpec(table, held, filter.only(held.getFieldNames()));
    }

    TableLocation table() {
        return scan.table();
    }

    boolean follows() {
        return scan.source.settings.follows;
    }

    RowCodec newCodec() {
        return new RowCodec(scan.columns, key.getFieldNames(), scan.source.layout().primaryKey());
    }

    /** Whether a lookup can give a row. None finds a NULL. */
    Predicate<RowData> newTest() {
        List<Filter> tests = new ArrayList<>(List.of(scan.filter));
        key.getFieldNames()
                .forEach(name -> tests.add(Filter.of(Filter.Op.IS_NOT_NULL, name, List.of())));
        return Filter.and(tests).on(scan.columns);
    }

    /** Equal for the joins of one job that can share a cache. */
    Object identity() {
        SourceTable source = scan.source;
        return Arrays.asList(
                table().store().fingerprint(),
                table().name(),
                table().time(),
                Optional.ofNullable(source.context()).map(ReadContext::id),
                scan.columns,
                key,
                scan.filter,
                source.settings.memory,
                source.settings.discoveryInterval,
                source.settings.ignoresBackfills);
    }
}
