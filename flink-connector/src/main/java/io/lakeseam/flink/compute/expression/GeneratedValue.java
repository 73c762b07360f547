package io.lakeseam.flink.compute.expression;

import io.lakeseam.flink.compat.GeneratedCode;
import io.lakeseam.flink.data.Selection;
import io.lakeseam.flink.data.Vector;
import io.lakeseam.flink.data.binary.RowEncoder;
import io.lakeseam.flink.data.binary.RowPage;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.runtime.generated.GeneratedFunction;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.util.ExceptionUtils;

/**
 * An expression that has no form over vectors. The code that Flink generated for it runs on each
 * row.
 */
@Internal
public final class GeneratedValue extends Expression {
    private static final long serialVersionUID = 1L;

    private final GeneratedFunction<FlatMapFunction<RowData, RowData>> code;

    /**
     * @param code gives a row of one field for each row
     */
    public GeneratedValue(
            GeneratedFunction<FlatMapFunction<RowData, RowData>> code, LogicalType type) {
        super(type);
        this.code = code;
    }

    @Override
    public Evaluator start(ClassLoader userCode) {
        FlatMapFunction<RowData, RowData> function = GeneratedCode.open(code, userCode);
        List<RowData> given = new ArrayList<>(1);
        ListCollector<RowData> collector = new ListCollector<>(given);
        // The code reuses what it gives, so each value is copied before the next is asked for.
        RowEncoder encoder = new RowEncoder(RowType.of(type));
        RowPage page = new RowPage(1, 1024);
        Selection all = new Selection();
        Vector result = new Vector(type);
        return rows -> {
            page.clear();
            for (int i = 0; i < rows.size(); i++) {
                try {
                    function.flatMap(rows.row(i), collector);
                } catch (Exception e) {
                    ExceptionUtils.rethrow(e);
                }
                encoder.append(given.remove(0), page);
            }
            return all.selectAll(page).column(0, result);
        };
    }
}
