package io.lakeseam.e2e.files;

import static org.assertj.core.api.Assertions.assertThat;

import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.StackTest;
import org.apache.paimon.fs.Path;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.shade.org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.paimon.shade.org.apache.parquet.hadoop.metadata.ColumnChunkMetaData;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.source.DataSplit;
import org.junit.jupiter.api.Test;

/** Paimon reads the sink's files rightly under a filter. */
class WrittenFilesTest extends StackTest {
    @Test
    void paimonLooksKeysUpInPagesWithNulls() throws Exception {
        String name = paimon(TableShape.of(HashedRows.COLUMNS).key("k").buckets(1));
        sink(
                name,
                HashedRows.rows(0, 100_000),
                "sink.engine",
                "columnar",
                "parquet.page.size",
                "200000");
        FileStoreTable table = stack.warehouse().table(name);

        assertThat(HashedRows.misreadByPaimon(table, 100_000, 30)).isZero();
        DataSplit split = table.newSnapshotReader().read().dataSplits().get(0);
        DataFileMeta file = split.dataFiles().get(0);
        try (ParquetFileReader footer =
                PaimonRows.openParquet(
                        table.fileIO(),
                        new Path(split.bucketPath(), file.fileName()),
                        file.fileSize())) {
            assertThat(footer.getRowGroups().get(0).getColumns())
                    .flatMap(ColumnChunkMetaData::getEncodings)
                    .map(Enum::name)
                    .isSubsetOf("PLAIN", "PLAIN_DICTIONARY", "RLE");
        }
    }
}
