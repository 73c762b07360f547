package io.lakeseam.flink.compat;

import static java.util.Objects.requireNonNull;

import io.lakeseam.flink.error.Failures;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.KeyValue;
import org.apache.paimon.codegen.Projection;
import org.apache.paimon.data.BinaryRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.format.FileFormatDiscover;
import org.apache.paimon.io.KeyValueFileReaderFactory;
import org.apache.paimon.mergetree.WriteBuffer;
import org.apache.paimon.mergetree.compact.MergeFunction;
import org.apache.paimon.mergetree.compact.PartialUpdateMergeFunction;
import org.apache.paimon.mergetree.compact.aggregate.AggregateMergeFunction;
import org.apache.paimon.mergetree.compact.aggregate.FieldAggregator;
import org.apache.paimon.mergetree.compact.aggregate.FieldIgnoreRetractAgg;
import org.apache.paimon.mergetree.compact.aggregate.FieldNestedUpdateAgg;
import org.apache.paimon.operation.AbstractFileStoreWrite;
import org.apache.paimon.operation.KeyValueFileStoreWrite;
import org.apache.paimon.operation.WriteRestore;
import org.apache.paimon.schema.SchemaManager;
import org.apache.paimon.table.FileStoreTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.sink.CommitMessage;
import org.apache.paimon.table.sink.KeyAndBucketExtractor;
import org.apache.paimon.table.sink.RowKindGenerator;
import org.apache.paimon.table.sink.SinkRecord;
import org.apache.paimon.table.sink.TableWriteImpl;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.RowKindFilter;

/** The private parts of Paimon's readers, writers and merge functions that Lakeseam replaces. */
@Internal
public final class StoreInternals {
    private StoreInternals() {}

    /**
     * Gives other schemas and formats to a {@code RawFileSplitRead}, or to the builder of a key
     * table's file readers.
     */
    public static void replaceFiles(
            Object reader, SchemaManager schemas, FileFormatDiscover formats) {
        set(reader, "schemaManager", schemas);
        set(reader, "formatDiscover", formats);
    }

    /** What opens the files of a key table's compactions and lookups. */
    public static KeyValueFileReaderFactory.Builder compactionReaders(Object write) {
        Object owner =
                write instanceof KeyValueFileStoreWrite
                        ? get(write, PaimonCalls.COMPACTIONS.toArray(new String[0]))
                        : write;
        return (KeyValueFileReaderFactory.Builder) get(owner, "readerFactoryBuilder");
    }

    /** What opens the files of an append table's compactions. */
    public static Object appendCompactionReader(Object write) {
        return get(write, "readForCompact");
    }

    /** Gives another order of keys to a key table's store, or to its local lookups. */
    public static void replaceKeyOrder(Object owner, Supplier<Comparator<InternalRow>> order) {
        set(owner, "keyComparatorSupplier", order);
    }

    /** Shows each row and its kind to a check before the writer takes it. */
    @SuppressWarnings("unchecked") // The field has the writer's own type argument.
    public static <T> void checkRows(
            TableWriteImpl<T> write, BiConsumer<SinkRecord, RowKind> check) {
        TableWriteImpl.RecordExtractor<T> stock =
                (TableWriteImpl.RecordExtractor<T>) get(write, "recordExtractor");
        TableWriteImpl.RecordExtractor<T> checking =
                (record, kind) -> {
                    check.accept(record, kind);
                    return stock.extract(record, kind);
                };
        set(write, "recordExtractor", checking);
    }

    /**
     * Shows a partition to a check, each time that a writer loads the files of one of its buckets.
     */
    public static void beforeRestore(Object write, Consumer<BinaryRow> check) {
        beforeEachCall(write, "restore", WriteRestore.class, BinaryRow.class, check);
    }

    /** Shows a step each argument of some class, before the object in a field is called with it. */
    static <A> void beforeEachCall(
            Object owner, String field, Class<?> type, Class<A> argument, Consumer<A> step) {
        changeEachCall(
                owner,
                field,
                type,
                argument,
                given -> {
                    step.accept(given);
                    return given;
                });
    }

    /** Replaces each argument of some class, before the object in a field is called with it. */
    static <A> void changeEachCall(
            Object owner, String field, Class<?> type, Class<A> argument, UnaryOperator<A> change) {
        Object stock = get(owner, field);
        Forwarding.Handler changing =
                (method, arguments) -> {
                    for (int i = 0; arguments != null && i < arguments.length; i++) {
                        if (argument.isInstance(arguments[i])) {
                            arguments[i] = change.apply(argument.cast(arguments[i]));
                        }
                    }
                    return Forwarding.invoke(method, stock, arguments);
                };
        set(owner, field, Forwarding.proxy(Set.of(type), changing));
    }

    /** The same writer, which shows each checkpoint's files to a step before it hands them on. */
    @SuppressWarnings("unchecked") // The fields have the writer's own type argument.
    public static <T> TableWriteImpl<T> afterEachPrepare(
            TableWriteImpl<T> write, Consumer<List<CommitMessage>> step) {
        return new TableWriteImpl<>(
                (RowType) get(write, "writeType"),
                write.getWrite(),
                (KeyAndBucketExtractor<InternalRow>) get(write, "keyAndBucketExtractor"),
                (TableWriteImpl.RecordExtractor<T>) get(write, "recordExtractor"),
                (RowKindGenerator) get(write, "rowKindGenerator"),
                (RowKindFilter) get(write, "rowKindFilter")) {
            @Override
            public List<CommitMessage> prepareCommit(boolean wait, long identifier)
                    throws Exception {
                List<CommitMessage> messages = super.prepareCommit(wait, identifier);
                step.accept(messages);
                return messages;
            }
        };
    }

    /** The snapshot from which a writer has loaded each bucket that it has open in a partition. */
    public static Map<Integer, Long> loadedSnapshots(TableWriteImpl<?> write, BinaryRow partition) {
        Map<Integer, Long> loaded = new HashMap<>();
        openBuckets(write, partition)
                .forEach((bucket, open) -> loaded.put(bucket, (Long) get(open, "baseSnapshotId")));
        return loaded;
    }

    private static Map<Integer, ?> openBuckets(TableWriteImpl<?> write, BinaryRow partition) {
        return requireNonNull(
                ((AbstractFileStoreWrite<?>) write.getWrite()).writers().get(partition));
    }

    /**
     * Changes the records that a bucket's write buffer puts into data files, and not those of its
     * input changelog. A second call for a bucket that is still open does nothing.
     */
    public static void changeStoredRecords(
            TableWriteImpl<?> write, SinkRecord of, UnaryOperator<KeyValue> change) {
        // This opens the bucket, and adds nothing to it.
        write.notifyNewFiles(-1, of.partition(), of.bucket(), List.of());
        Object writer =
                get(requireNonNull(openBuckets(write, of.partition()).get(of.bucket())), "writer");
        Object buffer = get(writer, "writeBuffer");
        if (Proxy.isProxyClass(buffer.getClass())) {
            return;
        }
        Forwarding.Handler changing =
                (method, arguments) -> {
                    if (method.getName().equals("forEach")) {
                        WriteBuffer.KvConsumer files = (WriteBuffer.KvConsumer) arguments[3];
                        WriteBuffer.KvConsumer changed =
                                record -> files.accept(change.apply(record));
                        arguments[3] = changed;
                    }
                    return Forwarding.invoke(method, buffer, arguments);
                };
        set(writer, "writeBuffer", Forwarding.proxy(Set.of(WriteBuffer.class), changing));
    }

    /** Whether a writer builds on none of the table's files. */
    public static boolean overwrites(TableWriteImpl<?> write) {
        return (Boolean) get(write.getWrite(), "ignorePreviousFiles");
    }

    /** Replaces the aggregate functions of a merge function, if it has any. */
    public static void replaceAggregators(
            MergeFunction<?> merge, UnaryOperator<FieldAggregator> replace) {
        if (merge instanceof AggregateMergeFunction) {
            FieldAggregator[] all = (FieldAggregator[]) get(merge, "aggregators");
            Arrays.setAll(all, i -> replace.apply(all[i]));
        } else if (merge instanceof PartialUpdateMergeFunction) {
            for (Object holder : (List<?>) get(merge, "fieldAggregators")) {
                set(holder, "value", replace.apply((FieldAggregator) get(holder, "value")));
            }
        }
    }

    /** The settings of an aggregate function, if it is a {@code nested_update} with a key. */
    public static Optional<KeyedUpdate> keyedUpdate(FieldAggregator function) {
        Object inner =
                function instanceof FieldIgnoreRetractAgg ? get(function, "aggregator") : function;
        return inner instanceof FieldNestedUpdateAgg && get(inner, "keyProjection") != null
                ? Optional.of(new KeyedUpdate(inner))
                : Optional.empty();
    }

    /**
     * Replaces the tables that a system table, a table with privileges or one with a fallback
     * branch wraps. The wrapper must be a copy that nobody else has.
     */
    public static void replaceWrapped(Table wrapper, UnaryOperator<FileStoreTable> replace) {
        for (Class<?> type : PrivateFields.lineage(wrapper.getClass())) {
            for (Field field : type.getDeclaredFields()) {
                if (Table.class.isAssignableFrom(field.getType())
                        && !Modifier.isStatic(field.getModifiers())) {
                    Object wrapped = get(wrapper, field.getName());
                    if (wrapped instanceof FileStoreTable) {
                        set(wrapper, field.getName(), replace.apply((FileStoreTable) wrapped));
                    }
                }
            }
        }
    }

    static Object get(Object owner, String... path) {
        try {
            return PrivateFields.get(owner, path);
        } catch (ReflectiveOperationException e) {
            throw changed(e);
        }
    }

    static void set(Object owner, String name, Object value) {
        try {
            PrivateFields.set(owner, name, value);
        } catch (ReflectiveOperationException e) {
            throw changed(e);
        }
    }

    private static RuntimeException changed(ReflectiveOperationException cause) {
        return Failures.refuse(
                cause,
                "This release of Paimon lacks the field %s, which Lakeseam needs. Use Paimon %s.",
                cause.getMessage(),
                Line.PAIMON);
    }

    /** The column's type, the key of an element, and the count-limit. */
    public static final class KeyedUpdate {
        public final ArrayType type;
        public final Projection key;
        public final int limit;

        private KeyedUpdate(Object function) {
            this.type = (ArrayType) get(function, "fieldType");
            this.key = (Projection) get(function, "keyProjection");
            this.limit = (Integer) get(function, "countLimit");
        }
    }
}
