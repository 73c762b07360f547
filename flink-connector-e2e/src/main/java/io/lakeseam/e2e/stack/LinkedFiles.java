package io.lakeseam.e2e.stack;

import static java.util.stream.Collectors.toList;

import java.io.IOException;
import java.net.URI;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.io.CompactIncrement;
import org.apache.paimon.io.DataFileMeta;
import org.apache.paimon.io.DataIncrement;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.sink.BatchTableCommit;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.CommitMessageImpl;
import org.apache.paimon.table.source.DataSplit;

/** Makes a Paimon table large in seconds, with hard links to its only data file. */
public final class LinkedFiles {
    private LinkedFiles() {}

    /** Fills the bucket of that file up to this many files. */
    public static void inOneBucket(FileStoreTable table, int files) throws Exception {
        DataSplit only = table.newSnapshotReader().read().dataSplits().get(0);
        commit(table, List.of(link(table, only, only.partition(), files - 1)));
    }

    /** Adds files to the manifests alone, so a read of any fails. */
    public static void listOnly(FileStoreTable table, int files) throws Exception {
        DataSplit only = table.newSnapshotReader().read().dataSplits().get(0);
        DataFileMeta file = only.dataFiles().get(0);
        List<DataFileMeta> names =
                IntStream.range(0, files)
                        .mapToObj(i -> file.rename(i + "." + file.fileFormat()))
                        .collect(toList());
        commit(table, List.of(adding(names, only, only.partition())));
    }

    /** The file must be in partition 0 of one INT column. Each other partition gets one link. */
    public static void inPartitions(FileStoreTable table, int partitions) throws Exception {
        DataSplit only = table.newSnapshotReader().read().dataSplits().get(0);
        List<CommitMessage> added = new ArrayList<>();
        for (int partition = 1; partition < partitions; partition++) {
            added.add(link(table, only, BinaryRow.singleColumn(partition), 1));
        }
        commit(table, added);
    }

    private static CommitMessage link(
            FileStoreTable table, DataSplit only, BinaryRow partition, int count)
            throws IOException {
        DataFileMeta file = only.dataFiles().get(0);
        Path original = Path.of(URI.create(only.bucketPath())).resolve(file.fileName());
        Path folder =
                Files.createDirectories(
                        Path.of(
                                table.store()
                                        .pathFactory()
                                        .bucketPath(partition, only.bucket())
                                        .toUri()));
        List<DataFileMeta> links = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            DataFileMeta link = file.rename(UUID.randomUUID() + "." + file.fileFormat());
            try {
                Files.createLink(folder.resolve(link.fileName()), original);
            } catch (FileSystemException tooManyLinks) {
                original = Files.copy(original, folder.resolve(link.fileName()));
            }
            links.add(link);
        }
        return adding(links, only, partition);
    }

    private static CommitMessage adding(
            List<DataFileMeta> files, DataSplit only, BinaryRow partition) {
        return new CommitMessageImpl(
                partition,
                only.bucket(),
                only.totalBuckets(),
                new DataIncrement(files, List.of(), List.of()),
                CompactIncrement.emptyIncrement());
    }

    private static void commit(FileStoreTable table, List<CommitMessage> added) throws Exception {
        try (BatchTableCommit commit = table.newBatchWriteBuilder().newCommit()) {
            commit.commit(added);
        }
    }
}
