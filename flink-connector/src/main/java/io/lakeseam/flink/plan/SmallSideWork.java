package io.lakeseam.flink.plan;

import java.util.List;
import org.apache.flink.annotation.Internal;

/** All work of a join's small side, at the job's cut. */
@Internal
public final class SmallSideWork {
    /** Readers with the same id share one table. A job that plans again gives a new id. */
    public final String id;

    /** The splits of the side's own tree. */
    public final List<SplitWork> parts;

    /** The work of that tree's small sides. */
    public final List<SmallSideWork> smallSides;

    public SmallSideWork(String id, List<SplitWork> parts, List<SmallSideWork> smallSides) {
        this.id = id;
        this.parts = List.copyOf(parts);
        this.smallSides = List.copyOf(smallSides);
    }
}
