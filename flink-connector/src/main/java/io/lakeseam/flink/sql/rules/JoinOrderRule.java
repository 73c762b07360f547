package io.lakeseam.flink.sql.rules;

import static java.util.stream.Collectors.toList;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.Snapshot;
import org.apache.calcite.rel.logical.LogicalJoin;
import org.apache.calcite.rex.RexUtil;

/**
 * Orders each run of inner joins. Flink joins in the order of the text, which can make cross joins,
 * and keeps tables that are bucketed alike apart.
 *
 * <p>It joins the two connected parts that cost least, until one part is left. A join costs the
 * rows that it gives, and much more if its inputs must be shuffled.
 */
final class JoinOrderRule {
    private static final double SHUFFLE_COST = 10;

    /**
     * Estimates are rough, so the text's order stays unless the other costs less than this share.
     */
    private static final double WORTH_CHANGING = 0.9;

    /** The search takes time by the square of the inputs. */
    private static final int MAX_INPUTS = 32;

    private final FragmentTranslator fragments;
    private final IdentityHashMap<RelNode, RelNode> ordered = new IdentityHashMap<>();

    JoinOrderRule(FragmentTranslator fragments) {
        this.fragments = fragments;
    }

    RelNode apply(RelNode node) {
        RelNode known = ordered.get(node);
        if (known == null) {
            known = isMovable(node) ? order(node) : Plans.withInputs(node, this::apply);
            ordered.put(node, known);
        }
        return known;
    }

    private RelNode order(RelNode top) {
        JoinRun run = new JoinRun(top, JoinOrderRule::isMovable, this::apply);
        RelNode asWritten = asWritten(top);
        if (run.inputs.size() < 3
                || run.inputs.size() > MAX_INPUTS
                || run.inputs.stream().filter(input -> Plans.readsLakeseam(input.node)).count()
                        < 2) {
            return asWritten;
        }
        List<JoinRun.Part> parts = new ArrayList<>(run.inputs);
        Map<List<JoinRun.Part>, JoinRun.Part> joins = new HashMap<>();
        Function<List<JoinRun.Part>, JoinRun.Part> joined =
                pair -> joins.computeIfAbsent(pair, absent -> run.join(pair.get(0), pair.get(1)));
        while (parts.size() > 1) {
            List<JoinRun.Part> cheapest =
                    Collections.min(
                            pairs(run, parts),
                            Comparator.comparingDouble(pair -> cost(joined.apply(pair).node)));
            parts.removeAll(cheapest);
            parts.add(joined.apply(cheapest));
        }
        return totalCost(parts.get(0).node, run) < WORTH_CHANGING * totalCost(asWritten, run)
                ? run.finish(parts.get(0))
                : asWritten;
    }

    /** The run in its own order, over inputs that have been ordered. */
    private RelNode asWritten(RelNode node) {
        RelNode input = ordered.get(node);
        return input != null ? input : Plans.withInputs(node, this::asWritten);
    }

    /** The connected pairs, or all if none is. The larger part is on the left. */
    private List<List<JoinRun.Part>> pairs(JoinRun run, List<JoinRun.Part> parts) {
        List<JoinRun.Part> bySize = new ArrayList<>(parts);
        bySize.sort(Comparator.comparingDouble(part -> -fragments.estimates.rows(part.node)));
        List<List<JoinRun.Part>> all = new ArrayList<>();
        for (int i = 0; i < bySize.size(); i++) {
            for (JoinRun.Part smaller : bySize.subList(i + 1, bySize.size())) {
                all.add(List.of(bySize.get(i), smaller));
            }
        }
        List<List<JoinRun.Part>> connected =
                all.stream()
                        .filter(pair -> run.connects(pair.get(0), pair.get(1)))
                        .collect(toList());
        return connected.isEmpty() ? all : connected;
    }

    private double cost(RelNode join) {
        Estimates estimates = fragments.estimates;
        double shuffled =
                fragments.find(join).isPresent()
                        ? 0
                        : join.getInputs().stream().mapToDouble(estimates::rows).sum();
        return estimates.rows(join) + SHUFFLE_COST * shuffled;
    }

    private double totalCost(RelNode node, JoinRun run) {
        if (run.inputs.stream().anyMatch(input -> input.node.equals(node))) {
            return 0;
        }
        return (node instanceof Join ? cost(node) : 0)
                + node.getInputs().stream().mapToDouble(input -> totalCost(input, run)).sum();
    }

    /** A condition that can throw must not see rows that an earlier join would have dropped. */
    private static boolean isMovable(RelNode node) {
        return node instanceof LogicalJoin
                && ((Join) node).getJoinType() == JoinRelType.INNER
                && !JoinTranslator.hasHint((Join) node)
                && node.getVariablesSet().isEmpty()
                && RexUtil.isDeterministic(((Join) node).getCondition())
                && !RexUtil.containsCorrelation(((Join) node).getCondition())
                && !Conditions.equatesFloats(((Join) node).getCondition())
                && !Conditions.canThrow(((Join) node).getCondition())
                && !isLookup(node.getInput(1));
    }

    /** A lookup must stay on the right of its own join. */
    private static boolean isLookup(RelNode input) {
        return input instanceof Snapshot
                || (input.getInputs().size() == 1 && isLookup(input.getInput(0)));
    }
}
