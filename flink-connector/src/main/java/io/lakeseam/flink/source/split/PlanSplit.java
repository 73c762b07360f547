package io.lakeseam.flink.source.split;

import io.lakeseam.flink.plan.SplitWork;
import org.apache.flink.annotation.Internal;

/** A split that a reader runs its tree on, and that ends. */
@Internal
public interface PlanSplit<S> extends LakeseamSplit {
    SplitWork input();

    /** The split that resumes where a run has come to. */
    S at(SplitWork reached);
}
