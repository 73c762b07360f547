package io.lakeseam.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

/** The class path of these tests has no planner, as if Flink had moved its classes. */
class PlannerRulesTest {
    @Test
    void stepsAsideOnAnotherFlink() {
        ClassLoader untouched =
                new ClassLoader() {
                    @Override
                    public Class<?> loadClass(String name) {
                        throw new IllegalStateException("asked for " + name);
                    }
                };
        assertThat(PlannerRules.load(untouched, "1.21.0")).isEmpty();
        assertThatThrownBy(() -> PlannerRules.load(untouched, Line.FLINK + ".3"))
                .hasStackTraceContaining("asked for");
    }

    @Test
    void stepsAsideIfThePlannerLacksAClass() {
        assertThat(PlannerRules.load(getClass().getClassLoader(), Line.FLINK + ".3")).isEmpty();
    }
}
