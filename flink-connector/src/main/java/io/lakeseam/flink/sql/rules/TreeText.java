package io.lakeseam.flink.sql.rules;

import java.util.List;

/** The steps of a fragment, as EXPLAIN shows them. */
final class TreeText {
    private static final String MARGIN = " ".repeat(8);

    private final String step;
    private final List<TreeText> inputs;

    TreeText(String step, TreeText... inputs) {
        this.step = step;
        this.inputs = List.of(inputs);
    }

    /** A line for each step, with its inputs below it. */
    @Override
    public String toString() {
        StringBuilder text = new StringBuilder();
        print(text, MARGIN, MARGIN);
        return text.toString();
    }

    private void print(StringBuilder text, String first, String below) {
        text.append('\n').append(first).append(step);
        for (int i = 0; i < inputs.size(); i++) {
            boolean last = i == inputs.size() - 1;
            inputs.get(i)
                    .print(text, below + (last ? "`- " : "|- "), below + (last ? "   " : "|  "));
        }
    }
}
