package io.lakeseam.flink.paimon.read;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toSet;

import io.lakeseam.flink.paimon.PaimonTable;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.manifest.FileKind;
import org.apache.paimon.manifest.ManifestEntry;
import org.apache.paimon.table.source.ScanMode;

/** Finds the commits that have added rows to a Paimon append table between two of its snapshots. */
@Internal
public final class AppendedCommits {
    private AppendedCommits() {}

    /**
     * The commits after one snapshot id and up to another. A commit that only removes rows, such as
     * the drop of a partition, is passed over.
     *
     * @param remedy says how to start afresh, if the added rows cannot be told
     */
    public static List<Snapshot> between(PaimonTable table, long after, long last, String remedy) {
        List<Snapshot> commits = new ArrayList<>();
        Optional<Snapshot> previous = table.snapshots().find(after);
        for (long id = after + 1; id <= last; id++) {
            Snapshot commit = table.snapshots().withChanges(id).orElse(null);
            if (commit == null) {
                throw refuse(
                        "Cannot read what was added to %s after snapshot %d: snapshot %d has expired. To keep more, raise snapshot.time-retained. %s",
                        table.name(), after, id, remedy);
            }
            if (commit.commitKind() != Snapshot.CommitKind.COMPACT) {
                Set<FileKind> kinds = kinds(table, commit);
                boolean marksRows =
                        previous.isPresent()
                                && !Objects.equals(
                                        previous.get().indexManifest(), commit.indexManifest());
                if (kinds.contains(FileKind.ADD) && (kinds.size() > 1 || marksRows)) {
                    throw refuse(
                            "Cannot read what was added to %s after snapshot %d: snapshot %d has replaced rows, so the new ones cannot be told from the old. %s",
                            table.name(), after, id, remedy);
                }
                if (kinds.contains(FileKind.ADD)) {
                    commits.add(commit);
                }
            }
            previous = Optional.of(commit);
        }
        return commits;
    }

    private static Set<FileKind> kinds(PaimonTable table, Snapshot commit) {
        return table.call(
                "list the files of " + table.name(),
                () ->
                        table
                                .unwrap()
                                .store()
                                .newScan()
                                .withSnapshot(commit)
                                .withKind(ScanMode.DELTA)
                                .plan()
                                .files()
                                .stream()
                                .map(ManifestEntry::kind)
                                .collect(toSet()));
    }
}
