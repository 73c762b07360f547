package io.lakeseam.flink.sql.rules;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.Optional;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.table.connector.source.DynamicTableSource;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilityContext;
import org.apache.flink.table.planner.plan.abilities.source.SourceAbilitySpec;
import org.apache.flink.table.types.logical.RowType;

/**
 * Puts what a rule has given to a source into the scan's digest. EXPLAIN prints that, and Flink
 * takes two scans with equal digests for one, so the text must tell apart any that give different
 * rows.
 */
final class DescribedWork implements SourceAbilitySpec {
    private final String text;

    private final @Nullable TreeText tree;

    DescribedWork(String text, @Nullable TreeText tree) {
        this.text = text;
        this.tree = tree;
    }

    /**
     * A scan's specs with one more step: at the top of its tree if it has one, or else at the end.
     */
    static SourceAbilitySpec[] add(SourceAbilitySpec[] specs, String step) {
        if (specs.length == 1 && specs[0] instanceof DescribedWork) {
            DescribedWork work = (DescribedWork) specs[0];
            if (work.tree != null) {
                return new SourceAbilitySpec[] {
                    new DescribedWork(work.text, new TreeText(step, work.tree))
                };
            }
        }
        // Flink's own way to add a spec would drop an earlier one of the same class.
        return Stream.concat(Stream.of(specs), Stream.of(new DescribedWork(step, null)))
                .toArray(SourceAbilitySpec[]::new);
    }

    @Override
    public void apply(DynamicTableSource source, SourceAbilityContext context) {
        throw refuse(
                "Cannot make %s again with %s. Set lakeseam.optimizer.enabled to false.",
                source.asSummaryString(), text);
    }

    @Override
    public Optional<RowType> getProducedType() {
        return Optional.empty();
    }

    /**
     * This keeps Flink from merging the scan with one of other columns, for which it would make a
     * new source.
     */
    @Override
    public boolean needAdjustFieldReferenceAfterProjection() {
        return true;
    }

    @Override
    public String getDigests(SourceAbilityContext context) {
        return tree == null ? text : text + ", fragment=[" + tree + "]";
    }
}
