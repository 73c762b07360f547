package io.lakeseam.e2e.demo;

import io.lakeseam.e2e.stack.Sql;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.table.api.TableResult;

/** Runs a user's statements, and prints their results. */
public final class Script {
    /** Text up to a semicolon that is outside quotes and comments. */
    private static final Pattern STATEMENT =
            Pattern.compile("(?:'[^']*+'|`[^`]*+`|--[^\\n]*+|/\\*.*?\\*/|[^;])++", Pattern.DOTALL);

    private static final Pattern LEADING_COMMENTS = Pattern.compile("\\A(?:\\s|--[^\\n]*+)*+");
    private static final Pattern SET = Pattern.compile("(?i)SET\\s+'([^']+)'\\s*=\\s*'([^']*)'");

    private Script() {}

    public static void run(Sql sql, String script) throws Exception {
        String text = script.replace("\uFEFF", "");
        for (Matcher next = STATEMENT.matcher(text); next.find(); ) {
            String statement = LEADING_COMMENTS.matcher(next.group()).replaceFirst("").strip();
            if (statement.isEmpty()) {
                continue;
            }
            System.out.println("> " + statement);
            Matcher set = SET.matcher(statement);
            if (set.matches()) {
                sql.tables().getConfig().set(set.group(1), set.group(2));
            } else {
                TableResult result = sql.execute(statement);
                if (statement.regionMatches(true, 0, "INSERT", 0, "INSERT".length())) {
                    result.await();
                } else {
                    result.print();
                }
            }
        }
    }
}
