package io.lakeseam.flink.plan;

import org.apache.flink.annotation.Internal;

/** A source whose readers run a tree. */
@Internal
public interface TreeSource {
    PlanNode tree();
}
