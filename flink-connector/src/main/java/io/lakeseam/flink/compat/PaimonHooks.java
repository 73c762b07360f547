package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.util.Optional;
import java.util.function.Consumer;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.Snapshot;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.operation.RestoreFiles;
import org.apache.paimon.operation.WriteRestore;
import org.apache.paimon.table.sink.TableCommitImpl;
import org.apache.paimon.utils.SnapshotManager;

/** Lets Lakeseam see which state of a table Paimon's writers and commits build on. */
@Internal
public final class PaimonHooks {
    private PaimonHooks() {}

    /**
     * Runs a check before each of Paimon's attempts to make a snapshot. The attempt succeeds only
     * if no snapshot follows the one that was checked, so the check is part of the compare-and-set.
     * What it throws ends the commit.
     *
     * @param check gets the snapshot that the attempt builds on, or empty for a new table
     */
    public static void beforeEachAttempt(
            TableCommitImpl commit, Consumer<Optional<Snapshot>> check) {
        try {
            Object store = PrivateFields.get(commit, "commit");
            SnapshotManager real = (SnapshotManager) PrivateFields.get(store, "snapshotManager");
            PrivateFields.set(
                    store,
                    "snapshotManager",
                    new SnapshotManager(
                            real.fileIO(), real.tablePath(), real.branch(), null, null) {
                        private static final long serialVersionUID = 1L;

                        @Override
                        public @Nullable Snapshot latestSnapshot() {
                            Snapshot base = real.latestSnapshot();
                            check.accept(Optional.ofNullable(base));
                            return base;
                        }

                        @Override
                        public @Nullable Long latestSnapshotId() {
                            return real.latestSnapshotId();
                        }
                    });
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("Paimon's commit has changed.", e);
        }
    }

    /**
     * The same restore, which also tells what it has loaded. Its method has other parameters in
     * each release.
     */
    public static WriteRestore telling(WriteRestore restore, Loaded listener) {
        return (WriteRestore)
                Proxy.newProxyInstance(
                        WriteRestore.class.getClassLoader(),
                        new Class<?>[] {WriteRestore.class},
                        (proxy, method, arguments) -> {
                            try {
                                Object result = method.invoke(restore, arguments);
                                if (result instanceof RestoreFiles) {
                                    listener.bucket(
                                            (BinaryRow) arguments[0],
                                            (Integer) arguments[1],
                                            (RestoreFiles) result);
                                }
                                return result;
                            } catch (InvocationTargetException e) {
                                throw requireNonNull(e.getCause());
                            }
                        });
    }

    /** Is told of each bucket that a writer opens. */
    @FunctionalInterface
    public interface Loaded {
        void bucket(BinaryRow partition, int bucket, RestoreFiles files);
    }
}
