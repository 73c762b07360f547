package io.lakeseam.e2e.tables;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import java.util.List;
import java.util.Map;
import org.apache.flink.types.Row;
import org.junit.jupiter.api.Test;

/**
 * What {@link GeneratedTable} does not draw, shown with Paimon's writer and reader alone. If a case
 * fails here, Paimon has changed, and the generator can draw it.
 */
class FormatLimitsTest extends StackTest {
    @Test
    void orcKeepsNoBlanksAtTheEndOfAChar() throws Exception {
        String name =
                paimon(
                        TableShape.of("c CHAR(5)").option("file.format", "orc"),
                        List.of(Row.of("ab"), Row.of("ab   ")));

        assertThat(stored(name)).containsExactly(Row.of("ab"), Row.of("ab"));
    }

    @Test
    void paimonWritesOnlyAMultisetOfStringsAsAvro() throws Exception {
        String ofNumbers = paimon(TableShape.of("m MULTISET<INT>").option("file.format", "avro"));
        List<Row> strings = List.of(Row.of(Map.of("a", 2)));
        String ofStrings =
                paimon(TableShape.of("m MULTISET<STRING>").option("file.format", "avro"), strings);

        assertThatThrownBy(
                        () ->
                                PaimonRows.write(
                                        stack.warehouse().table(ofNumbers),
                                        List.of(Row.of(Map.of(1, 2)))))
                .hasStackTraceContaining("MultisetType cannot be cast");
        assertSelects("*", ofStrings, "", strings);
    }
}
