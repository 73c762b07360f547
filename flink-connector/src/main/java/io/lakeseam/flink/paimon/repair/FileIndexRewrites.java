package io.lakeseam.flink.paimon.repair;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.compat.PaimonHooks;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.fileindex.FileIndexOptions;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.manifest.FileEntry;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.manifest.ManifestFileMeta;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.table.source.snapshot.SnapshotReader;
import org.apache.paimon.types.DataField;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.ParameterUtils;

/** Keeps {@code sys.rewrite_file_index} from hiding rows and from losing files. */
@Internal
public final class FileIndexRewrites {
    public static final String PROCEDURE = "rewrite_file_index";

    /** Marks the table that the procedure is given. It is never stored. */
    static final String MARK = "lakeseam.rewrites-file-indexes";

    private FileIndexRewrites() {}

    /**
     * Refuses a call that would index wrong values. Paimon reads a file with today's columns, but
     * takes each by the position and the type that it has in the file.
     *
     * @param partitions those that the call names, if any
     */
    public static void check(FileStoreTable table, Optional<String> partitions) {
        RowType now = table.rowType();
        SnapshotReader reader = table.newSnapshotReader();
        if (partitions.isPresent()) {
            reader.withPartitionsFilter(
                    ParameterUtils.getPartitions(partitions.get().split(";", -1)));
        }
        for (long schema :
                reader.read().dataSplits().stream()
                        .flatMap(split -> split.dataFiles().stream())
                        .map(DataFileMeta::schemaId)
                        .collect(toSet())) {
            RowType old = table.schemaManager().schema(schema).logicalRowType();
            for (Map.Entry<FileIndexOptions.Column, ?> index :
                    table.coreOptions().indexColumnsOptions().entrySet()) {
                DataField column = now.getField(index.getKey().getColumnName());
                int id = column.id();
                if (old.containsField(id)
                        && (old.getFieldIndexByFieldId(id) != now.getFieldIndexByFieldId(id)
                                || !old.getField(id).type().equalsIgnoreNullable(column.type()))) {
                    throw refuse(
                            "Cannot call sys.rewrite_file_index on %s: some files have the column '%s' in another position or type, and Paimon would index other values, so that filters miss rows. Rewrite them with INSERT OVERWRITE or a full compaction, which index the new files.",
                            table.fullName(), column.name());
                }
            }
        }
    }

    /**
     * Has the procedure's commit leave a file as it is, if its new index is the one that it has now
     * or once had. Paimon removes a file's entry and adds one with the new index, and its scans
     * drop every entry that equals a removed one, in whichever order the two came.
     */
    static void guard(TableCommitImpl commit, FileStoreTable table) {
        if (table.options().containsKey(MARK)) {
            PaimonHooks.beforeEachCommit(commit, messages -> dropRepeated(messages, table));
        }
    }

    private static void dropRepeated(List<CommitMessage> messages, FileStoreTable table) {
        List<ManifestFileMeta> manifests =
                table.latestSnapshot()
                        .map(table.store().manifestListFactory().create()::readDataManifests)
                        .orElse(List.of());
        Set<FileEntry.Identifier> removed =
                FileEntry.readDeletedEntries(
                        table.store().manifestFileFactory().create(), manifests, null);
        messages.removeIf(
                message -> {
                    // Each message has one file.
                    CompactIncrement change = ((CommitMessageImpl) message).compactIncrement();
                    FileEntry.Identifier added = entry(message, change.compactAfter().get(0));
                    return removed.contains(added)
                            || added.equals(entry(message, change.compactBefore().get(0)));
                });
    }

    private static FileEntry.Identifier entry(CommitMessage bucket, DataFileMeta file) {
        return ManifestEntry.create(FileKind.ADD, bucket.partition(), bucket.bucket(), 0, file)
                .identifier();
    }
}
