package io.lakeseam.flink.paimon;

import io.lakeseam.flink.config.Secrets;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.disk.IOManager;
import org.apache.paimon.fs.FileIO;
import org.apache.paimon.predicate.Predicate;
import org.apache.paimon.reader.RecordReader;
import org.apache.paimon.table.InnerTable;
import org.apache.paimon.table.ReadonlyTable;
import org.apache.paimon.table.Table;
import org.apache.paimon.table.source.InnerTableRead;
import org.apache.paimon.table.source.InnerTableScan;
import org.apache.paimon.table.source.Split;
import org.apache.paimon.table.source.TableRead;
import org.apache.paimon.table.system.AllTableOptionsTable;
import org.apache.paimon.table.system.CatalogOptionsTable;
import org.apache.paimon.table.system.OptionsTable;
import org.apache.paimon.table.system.SchemasTable;
import org.apache.paimon.types.RowType;
import org.apache.paimon.utils.JsonSerdeUtil;

/** A system table of Paimon that lists options, with their secrets hidden. */
@Internal
public final class SecretFreeTable implements ReadonlyTable {
    private static final long serialVersionUID = 1L;

    private final InnerTable table;

    private SecretFreeTable(InnerTable table) {
        this.table = table;
    }

    /** Any other system table is returned as it is. */
    public static Table of(Table table) {
        boolean listsOptions =
                table instanceof OptionsTable
                        || table instanceof SchemasTable
                        || table instanceof CatalogOptionsTable
                        || table instanceof AllTableOptionsTable;
        return listsOptions ? new SecretFreeTable((InnerTable) table) : table;
    }

    @Override
    public String name() {
        return table.name();
    }

    @Override
    public RowType rowType() {
        return table.rowType();
    }

    @Override
    public List<String> primaryKeys() {
        return table.primaryKeys();
    }

    @Override
    public FileIO fileIO() {
        return table.fileIO();
    }

    @Override
    public Table copy(Map<String, String> options) {
        return of(table.copy(options));
    }

    @Override
    public InnerTableScan newScan() {
        return table.newScan();
    }

    @Override
    public InnerTableRead newRead() {
        return new Read();
    }

    private @Nullable Object shown(InternalRow row, String column) {
        RowType type = rowType();
        int field = type.getFieldIndex(column);
        Object value =
                InternalRow.createFieldGetter(type.getTypeAt(field), field).getFieldOrNull(row);
        if (value != null && column.equals("value")) {
            String key = row.getString(type.getFieldIndex("key")).toString();
            return BinaryString.fromString(Secrets.hide(key, value.toString()));
        }
        if (value != null && column.equals("options")) {
            Map<String, String> options =
                    JsonSerdeUtil.parseJsonMap(value.toString(), String.class);
            options.replaceAll(Secrets::hide);
            return BinaryString.fromString(JsonSerdeUtil.toFlatJson(options));
        }
        return value;
    }

    /** Reads whole rows, since a value is a secret by its key. Flink applies the filters. */
    private final class Read implements InnerTableRead {
        private List<String> columns = rowType().getFieldNames();

        @Override
        public InnerTableRead withFilter(Predicate predicate) {
            return this;
        }

        @Override
        public InnerTableRead withReadType(RowType type) {
            columns = type.getFieldNames();
            return this;
        }

        @Override
        public TableRead withIOManager(IOManager spill) {
            return this;
        }

        @Override
        public RecordReader<InternalRow> createReader(Split split) throws IOException {
            return table.newRead().createReader(split).transform(this::hidden);
        }

        private InternalRow hidden(InternalRow row) {
            return GenericRow.of(columns.stream().map(column -> shown(row, column)).toArray());
        }
    }
}
