package io.lakeseam.flink.plan;

import io.lakeseam.flink.join.hash.FilterableRows;
import io.lakeseam.flink.join.hash.JoinSide;
import io.lakeseam.flink.scan.plan.BucketWork;
import io.lakeseam.flink.scan.plan.ScanSpec;
import java.util.Iterator;
import java.util.List;
import java.util.OptionalDouble;
import org.apache.flink.annotation.Internal;

/** The rows of one table. */
@Internal
public final class ScanNode extends PlanNode {
    private static final long serialVersionUID = 1L;

    private final ScanSpec spec;

    public ScanNode(ScanSpec spec) {
        super(spec.shape.outputType());
        this.spec = spec;
    }

    @Override
    public List<ScanSpec> scans() {
        return List.of(spec);
    }

    @Override
    public Distribution distribution() {
        return Distribution.ofScan(spec, type().getFieldCount());
    }

    @Override
    FilterableRows open(RunContext context) {
        return context.nextScan();
    }

    @Override
    OptionalDouble estimateRows(Iterator<List<BucketWork>> works, List<JoinSide> builds) {
        return works.next().stream().mapToDouble(BucketWork::rows).reduce(Double::sum);
    }
}
