package io.lakeseam.flink.sql.rules;

import static io.lakeseam.flink.error.Failures.refuse;

import java.util.Optional;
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

    DescribedWork(String text) {
        this.text = text;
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
        return text;
    }
}
