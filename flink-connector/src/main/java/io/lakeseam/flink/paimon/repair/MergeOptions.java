package io.lakeseam.flink.paimon.repair;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.annotation.Internal;
import org.apache.paimon.CoreOptions;

/** What a table's options say of how each column is merged. */
@Internal
public final class MergeOptions {
    private static final Pattern GROUP = Pattern.compile("fields\\.(.+)\\.sequence-group");

    private MergeOptions() {}

    /** The name of a column's aggregate function, or an empty string if the options give none. */
    public static String aggregate(CoreOptions options, String column) {
        return Optional.ofNullable(options.fieldAggFunc(column))
                .or(() -> Optional.ofNullable(options.fieldsDefaultFunc()))
                .orElse("");
    }

    /** Each column that orders a sequence group, with the columns of that group. */
    public static Map<String, List<String>> sequenceGroups(CoreOptions options) {
        Map<String, List<String>> groups = new HashMap<>();
        for (Map.Entry<String, String> option : options.toMap().entrySet()) {
            Matcher group = GROUP.matcher(option.getKey());
            if (group.matches()) {
                for (String sequence : group.group(1).split(",", -1)) {
                    groups.put(sequence, List.of(option.getValue().split(",", -1)));
                }
            }
        }
        return groups;
    }
}
