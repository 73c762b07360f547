package io.lakeseam.flink.config;

import static io.lakeseam.flink.error.Failures.refuse;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.join.JoinType;
import io.lakeseam.flink.table.TableLayout;
import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.MemorySize;
import org.apache.fluss.utils.PropertiesUtils;

/**
 * The options of a join. An option of a table applies to both sides, or with {@code left.} or
 * {@code right.} to one.
 */
@Internal
public final class JoinSettings implements Serializable {
    private static final long serialVersionUID = 1L;

    public final Input left;
    public final Input right;
    public final JoinType type;
    public final SqlScanSettings sql;

    /** False if the job is known to take no checkpoints. */
    public final boolean mayResume;

    public JoinSettings(Map<String, String> options, Session session) {
        Map<String, String> ofTables = new HashMap<>(options);
        if (session.sql) {
            ofTables.keySet().removeIf(key -> LakeseamOptions.isIn(key, OptionScope.SQL_SCAN));
        }
        this.left = new Input("left.", "right.", ofTables, session);
        this.right = new Input("right.", "left.", ofTables, session);
        OptionParser parser =
                new OptionParser(
                        "The join of " + left.scan.table + " and " + right.scan.table, options);
        this.type = parser.get(LakeseamOptions.JOIN_TYPE);
        this.sql = new SqlScanSettings(parser);
        this.mayResume = !session.sql || session.streaming;
    }

    /** The settings of one side. */
    public static final class Input implements Serializable {
        private static final long serialVersionUID = 1L;

        public final ScanSettings scan;

        /** The limit of this side's hash table, if it is the one that is built. Null unless set. */
        public final @Nullable Long memory;

        private final @Nullable String keys;

        private Input(
                String prefix, String otherPrefix, Map<String, String> options, Session session) {
            Map<String, String> own =
                    new HashMap<>(PropertiesUtils.extractAndRemovePrefix(options, prefix));
            if (!own.containsKey("table")) {
                throw refuse(
                        "A join lacks the option '%stable'. Set it to 'database.table'.", prefix);
            }
            for (ConfigOption<?> option : LakeseamOptions.of(OptionScope.JOIN)) {
                if (own.containsKey(option.key())) {
                    throw refuse(
                            "A join has the option '%s%s', which is not one of a single side. Write it as '%2$s'.",
                            prefix, option.key());
                }
            }
            // A side that names a warehouse and no servers is a Paimon table, whatever the other
            // is.
            boolean paimon =
                    own.containsKey(LakeseamOptions.WAREHOUSE)
                            && !own.containsKey(LakeseamOptions.BOOTSTRAP_SERVERS.key());
            for (String key : options.keySet()) {
                if (!key.startsWith(prefix)
                        && !key.startsWith(otherPrefix)
                        && !(paimon && StoreAddress.isOfFluss(key))) {
                    own.putIfAbsent(key, options.get(key));
                }
            }
            own.remove("keys");

            this.keys = options.get(prefix + "keys");
            this.scan =
                    ScanSettings.parse(
                            own, session.ofJoin(), OptionScope.JOIN, OptionScope.JOIN_SIDE);
            this.memory =
                    new OptionParser(scan.table, own)
                            .find(LakeseamOptions.JOIN_MEMORY)
                            .map(MemorySize::getBytes)
                            .orElse(null);
        }

        /** The join columns. The default is the table's bucket key. */
        public List<String> keys(TableLayout layout) {
            return keys == null
                    ? layout.bucketKey()
                    : Stream.of(keys.split(",", -1)).map(String::trim).collect(toList());
        }
    }
}
