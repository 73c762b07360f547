package io.lakeseam.flink.paimon.row;

import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.table.Filter;
import java.util.List;
import java.util.function.BinaryOperator;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.types.logical.RowType;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.predicate.PredicateBuilder;

/** Translates a {@link Filter} to a Paimon predicate. */
@Internal
public final class PaimonFilters {
    private PaimonFilters() {}

    /** The part of the filter that the row type's columns decide, or null if that is nothing. */
    public static @Nullable Predicate toPredicate(
            Filter filter, org.apache.paimon.types.RowType type) {
        Filter known = filter.only(type.getFieldNames());
        return known.isAll()
                ? null
                : convert(known, new PredicateBuilder(type), PaimonTypes.toFlink(type));
    }

    private static Predicate convert(Filter filter, PredicateBuilder builder, RowType type) {
        if (filter.op() == Filter.Op.AND || filter.op() == Filter.Op.OR) {
            List<Predicate> parts =
                    filter.children().stream()
                            .map(child -> convert(child, builder, type))
                            .collect(toList());
            return balanced(
                    parts,
                    filter.op() == Filter.Op.AND ? PredicateBuilder::and : PredicateBuilder::or);
        }
        int field = type.getFieldIndex(filter.column());
        List<Object> literals =
                filter.literals(type.getTypeAt(field)).stream()
                        .map(PaimonRows::toPaimon)
                        .collect(toList());
        switch (filter.op()) {
            case IN:
                return builder.in(field, literals);
            case NOT_EQUAL:
                return builder.notEqual(field, literals.get(0));
            case LESS:
                return builder.lessThan(field, literals.get(0));
            case LESS_OR_EQUAL:
                return builder.lessOrEqual(field, literals.get(0));
            case GREATER:
                return builder.greaterThan(field, literals.get(0));
            case GREATER_OR_EQUAL:
                return builder.greaterOrEqual(field, literals.get(0));
            case STARTS_WITH:
                // Parquet knows no prefix, but it can skip by the lower bound.
                return PredicateBuilder.and(
                        builder.startsWith(field, literals.get(0)),
                        builder.greaterOrEqual(field, literals.get(0)));
            case IS_NULL:
                return builder.isNull(field);
            default:
                return builder.isNotNull(field);
        }
    }

    /** Paimon would chain the parts, and then overflow the stack on a long list. */
    private static Predicate balanced(List<Predicate> parts, BinaryOperator<Predicate> combine) {
        int half = parts.size() / 2;
        return half == 0
                ? parts.get(0)
                : combine.apply(
                        balanced(parts.subList(0, half), combine),
                        balanced(parts.subList(half, parts.size()), combine));
    }
}
