package io.lakeseam.flink.sql.declaration;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.config.Secrets;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.official.Descriptions;
import io.lakeseam.flink.official.FactoryContexts;
import io.lakeseam.flink.table.RowTypes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.Schema;
import org.apache.flink.table.catalog.CatalogTable;
import org.apache.flink.table.catalog.Column;
import org.apache.flink.table.catalog.ResolvedCatalogTable;
import org.apache.flink.table.catalog.ResolvedSchema;
import org.apache.flink.table.catalog.UniqueConstraint;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.factories.DynamicTableFactory.Context;
import org.apache.flink.table.types.AbstractDataType;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.RowType;

/**
 * A table on its way to the official connector. That connector needs its own description, with all
 * the stored columns in their order, while a declaration may have fewer in any order.
 */
@Internal
public final class HandOver {
    /** The context for the official connector's factory. */
    public final Context context;

    public final RowType stored;
    public final RowType declared;
    public final List<String> storedKey;

    /**
     * Describes the table as its connector does.
     *
     * @param forLookups whether no changes flow, so that a wider declared key does no harm
     */
    public HandOver(SqlTable table, boolean forLookups) {

        CatalogTable description =
                table.official.describe(
                        table.name,
                        table.isRedirected() ? null : table.context.getCatalogTable().getOrigin(),
                        table.context.getClassLoader());
        Map<String, String> options = new HashMap<>(description.getOptions());
        // Lakeseam's descriptions lack the stored secrets, such as those of a log system.
        table.stored().entrySet().stream()
                .filter(Secrets::areIn)
                .forEach(secret -> options.putIfAbsent(secret.getKey(), secret.getValue()));
        options.putAll(table.given());
        // The connector gets the credentials of the address.
        options.keySet().removeIf(StoreAddress::isCredential);
        options.keySet().removeAll(TableDescriptions.NAMING);
        options.keySet().removeIf(key -> key.startsWith(LakeseamOptions.PAIMON_PREFIX));
        ResolvedSchema schema =
                storedSchema(description.getUnresolvedSchema())
                        .orElseGet(() -> declaredSchema(table, description.getUnresolvedSchema()));

        this.context =
                FactoryContexts.of(
                        table.context,
                        table.storedIdentifier(),
                        new ResolvedCatalogTable(
                                Descriptions.withOptions(description, options), schema));
        this.stored = Declarations.columns(context);
        this.declared = Declarations.columns(table.context);
        this.storedKey = Declarations.primaryKey(context);
        List<String> key = Declarations.primaryKey(table.context);
        boolean fits = key.containsAll(storedKey) && (forLookups || storedKey.containsAll(key));
        if (!key.isEmpty() && !storedKey.isEmpty() && !fits) {
            throw refuse(
                    "%s is declared with the primary key %s, but this statement needs the official connector, which takes only its own key %s. Declare that one.",
                    table, key, storedKey);
        }
    }

    /**
     * The declared schema in place of a virtual table's own. Its source fills the columns by their
     * positions.
     */
    private static ResolvedSchema declaredSchema(SqlTable table, Schema own) {
        List<String> names =
                own.getColumns().stream()
                        .filter(Schema.UnresolvedPhysicalColumn.class::isInstance)
                        .map(Schema.UnresolvedColumn::getName)
                        .collect(toList());
        if (!names.equals(Declarations.columns(table.context).getFieldNames())) {
            throw refuse(
                    "Cannot read %s by the declared columns: its source gives all of %s. Declare those, in that order.",
                    table, names);
        }
        return table.context.getCatalogTable().getResolvedSchema();
    }

    /**
     * The physical columns and the key. Empty for a virtual table whose types only Flink can
     * resolve.
     */
    @SuppressWarnings("deprecation") // Flink 1.20 lacks what replaces it in 2.2.
    private static Optional<ResolvedSchema> storedSchema(Schema schema) {
        List<Column> columns = new ArrayList<>();
        for (Schema.UnresolvedColumn column : schema.getColumns()) {
            if (column instanceof Schema.UnresolvedPhysicalColumn) {
                AbstractDataType<?> type = ((Schema.UnresolvedPhysicalColumn) column).getDataType();
                if (!(type instanceof DataType)) {
                    return Optional.empty();
                }
                columns.add(Column.physical(column.getName(), (DataType) type));
            }
        }
        UniqueConstraint key =
                schema.getPrimaryKey()
                        .map(
                                k ->
                                        UniqueConstraint.primaryKey(
                                                k.getConstraintName(), k.getColumnNames()))
                        .orElse(null);
        return Optional.of(new ResolvedSchema(columns, List.of(), key));
    }

    /** Whether the declaration has all the stored columns, in their order. */
    public boolean isAsStored() {
        return declared.getFieldNames().equals(stored.getFieldNames());
    }

    /** Whether a column is declared nullable although the table has it as NOT NULL. */
    public boolean admitsMoreNulls() {
        return declared.getFields().stream()
                .filter(field -> field.getType().isNullable())
                .anyMatch(field -> !RowTypes.field(stored, field.getName()).getType().isNullable());
    }

    /** The stored columns that the declaration leaves out. */
    public List<String> missing() {
        List<String> names = new ArrayList<>(stored.getFieldNames());
        names.removeAll(declared.getFieldNames());
        return names;
    }

    /** Turns paths into the declared columns into paths into the stored ones. */
    public int[][] toStored(int[][] paths) {
        int[][] mapped = new int[paths.length][];
        for (int i = 0; i < paths.length; i++) {
            mapped[i] = paths[i].clone();
            mapped[i][0] = stored.getFieldIndex(declared.getFieldNames().get(paths[i][0]));
        }
        return mapped;
    }

    /** The path of each declared column. */
    public int[][] declaredPaths() {
        return IntStream.range(0, declared.getFieldCount())
                .mapToObj(i -> new int[] {i})
                .toArray(int[][]::new);
    }

    /** Whether the expressions name stored columns alone, and no computed one. */
    public boolean areOfStoredColumns(List<ResolvedExpression> expressions) {
        return expressions.stream().allMatch(this::isOfStoredColumns);
    }

    private boolean isOfStoredColumns(ResolvedExpression expression) {
        return expression instanceof FieldReferenceExpression
                ? stored.getFieldIndex(((FieldReferenceExpression) expression).getName()) >= 0
                : areOfStoredColumns(expression.getResolvedChildren());
    }

    /**
     * The conditions with their columns numbered as they are stored. Fluss's connector goes by
     * those numbers.
     */
    public List<ResolvedExpression> toStored(List<ResolvedExpression> conditions) {
        return conditions.stream().map(this::toStored).collect(toList());
    }

    private ResolvedExpression toStored(ResolvedExpression expression) {
        if (expression instanceof FieldReferenceExpression) {
            FieldReferenceExpression field = (FieldReferenceExpression) expression;
            int index = stored.getFieldIndex(field.getName());
            if (index >= 0) {
                return new FieldReferenceExpression(
                        field.getName(), field.getOutputDataType(), field.getInputIndex(), index);
            }
        }
        if (expression instanceof CallExpression) {
            CallExpression call = (CallExpression) expression;
            return call.replaceArgs(toStored(call.getResolvedChildren()), call.getOutputDataType());
        }
        return expression;
    }
}
