package io.lakeseam.e2e.demo;

import io.lakeseam.e2e.stack.Sql;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.table.api.TableResult;
import org.apache.flink.table.api.internal.TableResultInternal;
import org.apache.flink.table.utils.print.PrintStyle;

/** Runs a user's statements as Flink's SQL client would, starting in batch mode. */
public final class Script {
    /** Text up to a semicolon that is outside quotes and comments. */
    private static final Pattern STATEMENT =
            Pattern.compile("(?:'[^']*+'|`[^`]*+`|--[^\\n]*+|/\\*.*?\\*/|[^;])++", Pattern.DOTALL);

    private static final Pattern LEADING_COMMENTS = Pattern.compile("\\A(?:\\s|--[^\\n]*+)*+");
    private static final Pattern SET = Pattern.compile("(?i)SET\\s+'([^']+)'\\s*=\\s*'([^']*)'");
    private static final Pattern CHANGES_THE_SESSION =
            Pattern.compile("(?i)(SET|USE|(CREATE|DROP)\\s+(CATALOG|TEMPORARY))\\b");
    private static final Pattern GIVES_TEXT = Pattern.compile("(?i)(EXPLAIN|SHOW\\s+CREATE)\\b");
    private static final Pattern GIVES_ROWS =
            Pattern.compile("(?i)\\(|(SELECT|WITH|VALUES|TABLE|CALL|SHOW|DESC|DESCRIBE)\\b");
    private static final String MODE = ExecutionOptions.RUNTIME_MODE.key();

    private final Function<Map<String, String>, Sql> sessions;
    private final Consumer<String> console;

    /** The statements that made the session what it is, such as SET and CREATE CATALOG. */
    private final List<String> setUp = new ArrayList<>();

    private RuntimeExecutionMode mode = RuntimeExecutionMode.BATCH;
    private Sql sql;

    /**
     * @param sessions opens a session with the given settings
     * @param console takes each statement, and then its result
     */
    public Script(Function<Map<String, String>, Sql> sessions, Consumer<String> console) {
        this.sessions = sessions;
        this.console = console;
        this.sql = sessions.apply(Map.of(MODE, mode.name()));
    }

    /** Runs each statement to its end, and returns the result of the last one as it is printed. */
    public String run(String statements) throws Exception {
        String result = "";
        for (Matcher next = STATEMENT.matcher(statements.replace("\uFEFF", "")); next.find(); ) {
            String statement = LEADING_COMMENTS.matcher(next.group()).replaceFirst("").strip();
            if (!statement.isEmpty()) {
                console.accept("> " + statement);
                result = execute(statement);
                console.accept(result);
            }
        }
        return result;
    }

    private String execute(String statement) throws Exception {
        Matcher set = SET.matcher(statement);
        if (set.matches() && set.group(1).equals(MODE)) {
            switchMode(set.group(2));
            return "";
        }
        String result = executeInThisSession(statement);
        if (CHANGES_THE_SESSION.matcher(statement).lookingAt()) {
            setUp.add(statement);
        }
        return result;
    }

    /** A table environment cannot change its runtime mode, so a new one takes its place. */
    private void switchMode(String name) throws Exception {
        RuntimeExecutionMode wanted =
                Configuration.fromMap(Map.of(MODE, name)).get(ExecutionOptions.RUNTIME_MODE);
        if (wanted != mode) {
            mode = wanted;
            sql = sessions.apply(Map.of(MODE, mode.name()));
            for (String statement : setUp) {
                executeInThisSession(statement);
            }
        }
    }

    private String executeInThisSession(String statement) throws Exception {
        Matcher set = SET.matcher(statement);
        if (set.matches()) {
            sql.tables().getConfig().set(set.group(1), set.group(2));
            return "";
        }
        TableResult result = sql.execute(statement);
        if (GIVES_TEXT.matcher(statement).lookingAt()) {
            return String.valueOf(result.collect().next().getField(0));
        }
        if (!GIVES_ROWS.matcher(statement).lookingAt()) {
            result.await();
            return "";
        }
        if (mode != RuntimeExecutionMode.BATCH && result.getJobClient().isPresent()) {
            // A stream may never end, so its rows go to the standard output as they come.
            result.print();
            return "";
        }
        return tableau((TableResultInternal) result);
    }

    /** The SQL client's layout of a batch result, in which the values set a column's width. */
    private static String tableau(TableResultInternal result) {
        StringWriter text = new StringWriter();
        PrintStyle.tableauWithDataInferredColumnWidths(
                        result.getResolvedSchema(),
                        result.getRowDataToStringConverter(),
                        Integer.MAX_VALUE,
                        false,
                        false)
                .print(result.collectInternal(), new PrintWriter(text));
        return text.toString();
    }
}
