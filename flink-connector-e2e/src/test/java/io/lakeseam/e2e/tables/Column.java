package io.lakeseam.e2e.tables;

import io.lakeseam.e2e.support.RandomRows;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;

/** A column of a generated table, and the habit of its values. */
final class Column {
    /** Stays through renames, as Paimon's field id does. */
    final int id;

    String name;
    LogicalType type;

    /** Of a hundred values. */
    final int nulls;

    /** Values are drawn afresh if this is 0, and else from that many. */
    final int distinct;

    Column(int id, String name, String type, int nulls, int distinct) {
        this.id = id;
        this.name = name;
        this.type = parse(type);
        this.nulls = nulls;
        this.distinct = distinct;
    }

    static LogicalType parse(String type) {
        return LogicalTypeParser.parse(type, Column.class.getClassLoader());
    }

    Object draw(RandomRows random) {
        if (random.below(100) < nulls) {
            return null;
        }
        return distinct == 0
                ? random.value(type.copy(false))
                : RandomRows.numbered(type, random.below(distinct));
    }

    String quoted() {
        return "`" + name.replace("`", "``") + "`";
    }

    @Override
    public String toString() {
        return quoted() + " " + type.asSerializableString();
    }
}
