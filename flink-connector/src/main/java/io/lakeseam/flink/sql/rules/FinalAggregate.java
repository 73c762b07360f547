package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.compute.aggregate.Aggregation;
import io.lakeseam.flink.compute.expression.Expression;
import io.lakeseam.flink.compute.expression.FieldValue;
import io.lakeseam.flink.data.Storage;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.AggregateCall;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.SqlKind;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.functions.sql.FlinkSqlOperatorTable;
import org.apache.flink.table.types.logical.BigIntType;
import org.apache.flink.table.types.logical.DecimalType;
import org.apache.flink.table.types.logical.DoubleType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.LogicalTypeFamily;
import org.apache.flink.table.types.logical.LogicalTypeRoot;
import org.apache.flink.table.types.logical.RowType;

/** A whole aggregate in two steps: each group's running values, and the results made of those. */
final class FinalAggregate {
    final Aggregation aggregation;

    /** The type of the aggregation's rows. */
    final RelDataType buffers;

    /** The aggregate's fields, over those rows. */
    final List<RexNode> results = new ArrayList<>();

    final String description;

    private FinalAggregate(Aggregate aggregate, Aggregation aggregation) {
        RexBuilder rex = aggregate.getCluster().getRexBuilder();
        this.aggregation = aggregation;
        this.buffers =
                ((FlinkTypeFactory) rex.getTypeFactory()).buildRelNodeRowType(aggregation.result());
        List<? extends RexNode> fields = rex.identityProjects(buffers);
        Iterator<? extends RexNode> keys = fields.iterator();
        Iterator<? extends RexNode> values = fields.listIterator(aggregation.keyFields().length);
        aggregate.getGroupSet().forEach(key -> results.add(keys.next()));
        for (AggregateCall call : aggregate.getAggCallList()) {
            results.add(isKey(call) ? keys.next() : result(rex, call, values));
        }
        RelDataType input = aggregate.getInput().getRowType();
        this.description =
                AggregateCalls.describe(
                        aggregation.keyFields(),
                        "finalAggregates",
                        calls(aggregate),
                        rex.identityProjects(input),
                        input);
    }

    /**
     * Empty unless a reader gives what Flink would. Flink's aggregates disagree on keys that are
     * floats.
     */
    static Optional<FinalAggregate> of(Aggregate aggregate) {
        RowType input = Plans.rowType(aggregate.getInput());
        int[] keys =
                IntStream.concat(
                                IntStream.of(aggregate.getGroupSet().toArray()),
                                aggregate.getAggCallList().stream()
                                        .filter(FinalAggregate::isKey)
                                        .mapToInt(call -> call.getArgList().get(0)))
                        .toArray();
        List<LogicalType> buffers = IntStream.of(keys).mapToObj(input::getTypeAt).collect(toList());
        if (aggregate.getRowType().getFieldCount() == 0
                || !calls(aggregate).stream().allMatch(AggregateCalls::isKnown)
                || buffers.stream()
                        .anyMatch(key -> key.is(LogicalTypeFamily.APPROXIMATE_NUMERIC))) {
            return Optional.empty();
        }
        for (AggregateCall call : calls(aggregate)) {
            buffers.addAll(
                    isAverage(call)
                            ? List.of(
                                    sumOf(input.getTypeAt(call.getArgList().get(0))),
                                    new BigIntType())
                            : List.of(FlinkTypeFactory.toLogicalType(call.getType()).copy(true)));
        }
        List<Expression> fields = new ArrayList<>();
        input.getChildren().forEach(type -> fields.add(new FieldValue(fields.size(), type)));
        return AggregateCalls.translate(
                        fields,
                        keys,
                        calls(aggregate),
                        RowType.of(buffers.toArray(new LogicalType[0])))
                .map(aggregation -> new FinalAggregate(aggregate, aggregation));
    }

    /** Flink turns a grouping column that the others determine into such a call. */
    private static boolean isKey(AggregateCall call) {
        return call.getAggregation().equals(FlinkSqlOperatorTable.AUXILIARY_GROUP);
    }

    private static List<AggregateCall> calls(Aggregate aggregate) {
        return aggregate.getAggCallList().stream().filter(call -> !isKey(call)).collect(toList());
    }

    private static boolean isAverage(AggregateCall call) {
        return call.getAggregation().getKind() == SqlKind.AVG;
    }

    /** The type in which Flink's AVG adds values up. */
    private static LogicalType sumOf(LogicalType value) {
        if (value.is(LogicalTypeRoot.DECIMAL)) {
            return new DecimalType(DecimalType.MAX_PRECISION, Storage.scale(value));
        }
        return Expressions.isWhole(value) ? new BigIntType() : new DoubleType();
    }

    /** A call's result, made of as many of the next running values as it has. */
    static RexNode result(RexBuilder rex, AggregateCall call, Iterator<? extends RexNode> values) {
        return isAverage(call)
                ? average(rex, values.next(), values.next(), call.getType())
                : values.next();
    }

    private static RexNode average(RexBuilder rex, RexNode sum, RexNode count, RelDataType result) {
        RelDataType type = rex.getTypeFactory().createTypeWithNullability(result, true);
        return rex.makeCall(
                type,
                FlinkSqlOperatorTable.CASE,
                List.of(
                        rex.makeCall(
                                FlinkSqlOperatorTable.EQUALS,
                                count,
                                rex.makeBigintLiteral(BigDecimal.ZERO)),
                        rex.makeNullLiteral(type),
                        rex.makeCast(
                                type, rex.makeCall(FlinkSqlOperatorTable.DIVIDE, sum, count))));
    }
}
