package io.lakeseam.e2e.demo;

import static java.util.stream.Collectors.toList;

import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import javax.annotation.Nullable;

/** A block of SQL on a page of the manual, and the output that the page shows for it. */
public final class Example {
    private static final Pattern BLOCKS =
            Pattern.compile("```sql\\R(.*?)```(?:\\s*```text\\R(.*?)```)?", Pattern.DOTALL);

    private final String sql;
    private final @Nullable String output;

    private Example(String sql, @Nullable String output) {
        this.sql = sql;
        this.output = output;
    }

    public static List<Example> allIn(String markdown) {
        return BLOCKS.matcher(markdown)
                .results()
                .map(block -> new Example(block.group(1), block.group(2)))
                .collect(toList());
    }

    public String sql() {
        return sql;
    }

    /** The text block right after the SQL, which is the result of its last statement. */
    public Optional<String> output() {
        return Optional.ofNullable(output);
    }
}
