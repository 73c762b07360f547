package io.lakeseam.flink.scan.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.flink.testing.Types;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The fields by which the changes of a row are kept on one path. */
class OutputShapeTest {
    private static final OutputShape SHAPE =
            OutputShape.of(Types.row("a INT, b INT, v INT, tags ARRAY<INT>"));

    @Test
    void thePartOfTheKeyThatIsSelectedIsEnough() {
        assertThat(SHAPE.project(new int[][] {{2}, {1}}).identifying(List.of("a", "b")))
                .containsExactly(1);
    }

    @Test
    void withoutAnyOfTheKeyAllFlatColumnsAreUsed() {
        assertThat(SHAPE.project(new int[][] {{3}, {2}}).identifying(List.of("a", "b")))
                .containsExactly(1);
    }
}
