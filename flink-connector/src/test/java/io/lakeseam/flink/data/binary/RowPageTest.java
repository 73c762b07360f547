package io.lakeseam.flink.data.binary;

import static org.assertj.core.api.Assertions.assertThat;

import java.lang.ref.WeakReference;
import org.apache.flink.table.data.GenericRowData;
import org.apache.flink.table.types.logical.IntType;
import org.apache.flink.table.types.logical.RowType;
import org.junit.jupiter.api.Test;

/** What a page holds on the heap. */
class RowPageTest {
    /** A budget counts only the page's present array. */
    @Test
    void aTrimmedPageLetsGoOfItsFormerArray() {
        RowEncoder encoder = new RowEncoder(RowType.of(new IntType()));
        RowPage page = encoder.newPage();
        encoder.append(GenericRowData.of(7), page);
        assertThat(page.row(0).getInt(0)).isEqualTo(7);
        WeakReference<byte[]> former = new WeakReference<>(page.bytes());

        page.trim();
        System.gc();

        assertThat(former.get() == null).as("the former array is collected").isTrue();
        assertThat(page.row(0).getInt(0)).isEqualTo(7);
    }
}
