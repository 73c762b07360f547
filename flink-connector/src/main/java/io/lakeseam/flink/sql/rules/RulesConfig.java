package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.LakeseamException;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.error.Failures;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.sql.SqlOperatorTable;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql2rel.SqlToRelConverter;
import org.apache.calcite.tools.RuleSets;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.config.ExecutionConfigOptions;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.planner.calcite.CalciteConfig;
import org.apache.flink.table.planner.plan.optimize.program.BatchOptimizeContext;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkChainedProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkOptimizeProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkRuleSetProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkStreamProgram;
import org.apache.flink.table.planner.plan.optimize.program.StreamOptimizeContext;
import org.apache.flink.table.planner.plan.rules.logical.FlinkAggregateJoinTransposeRule;
import org.apache.flink.table.planner.plan.rules.physical.batch.BatchPhysicalNestedLoopJoinRule;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Flink's default planner configuration, but for more phases in its programs. It has no state, and
 * serves every session.
 */
@Internal
public final class RulesConfig implements CalciteConfig {
    static final ConfigOption<String> PHASES =
            ConfigOptions.key(OptimizerConfigOptions.TABLE_OPTIMIZER_AGG_PHASE_STRATEGY.key())
                    .stringType()
                    .noDefaultValue();

    private static final ConfigOption<Boolean> REPORTS_STATISTICS =
            ConfigOptions.key("table.optimizer.source.report-statistics-enabled")
                    .booleanType()
                    .defaultValue(true);

    @Override
    public Option<FlinkChainedProgram<BatchOptimizeContext>> getBatchProgram() {
        FlinkChainedProgram<BatchOptimizeContext> program = new FlinkChainedProgram<>();
        program.addLast("lakeseam", RulesConfig::optimize);
        return Option.apply(program);
    }

    private static RelNode optimize(RelNode root, BatchOptimizeContext context) {
        RelNode prepared = prepare(root, context.getTableConfig());
        StatisticsRule statistics = new StatisticsRule();
        try {
            return run(root, prepared, context, statistics::apply);
        } catch (RuntimeException | AssertionError e) {
            if (!statistics.hasApplied() || Failures.causedBy(e, LakeseamException.class)) {
                throw e;
            }
            // Flink's estimator throws on some ranges, as when a DATE is compared with a string.
            LoggerFactory.getLogger(RulesConfig.class)
                    .info("Planning again without column statistics.", e);
            return run(root, prepared, context, UnaryOperator.identity());
        }
    }

    private static RelNode run(
            RelNode root,
            RelNode prepared,
            BatchOptimizeContext context,
            UnaryOperator<RelNode> statistics) {
        try (EarlyEstimates estimates = new EarlyEstimates()) {
            return program(root, context, estimates, statistics).optimize(prepared, context);
        }
    }

    /** The program is built for each query, since it depends on the session's settings. */
    private static FlinkChainedProgram<BatchOptimizeContext> program(
            RelNode root,
            BatchOptimizeContext context,
            EarlyEstimates estimates,
            UnaryOperator<RelNode> statistics) {
        TableConfig session = context.getTableConfig();
        FlinkChainedProgram<BatchOptimizeContext> program = FlinkBatchProgram.buildProgram(session);
        // A compiled plan makes its sources anew, without the work that a rule has given them.
        if (PlanningContext.current().isCompilingAPlan()) {
            return program;
        }
        if (session.get(LakeseamOptions.OPTIMIZER_ENABLED)) {
            if (session.get(REPORTS_STATISTICS)) {
                program.addBefore(
                        FlinkBatchProgram.TEMPORAL_JOIN_REWRITE(),
                        "lakeseam_estimates",
                        guarded(estimates::start));
            }
            addRules(program, root, context, statistics);
        }
        program.addBefore(
                FlinkBatchProgram.PHYSICAL(),
                "lakeseam_lookups",
                (plan, same) -> CachedLookups.mark(plan));
        program.addLast("lakeseam_bookmarks", guarded(BookmarkedScans::keepApart));
        return program;
    }

    private static void addRules(
            FlinkChainedProgram<BatchOptimizeContext> program,
            RelNode root,
            BatchOptimizeContext context,
            UnaryOperator<RelNode> statistics) {
        TableConfig session = context.getTableConfig();
        Expressions expressions = new Expressions(session, context.getClassLoader());
        FragmentLimits limits = new FragmentLimits(session);
        if (Plans.readsLakeseam(root)) {
            dropMisledRules(program, session);
        }

        boolean flinkOrders = program.get(FlinkBatchProgram.JOIN_REORDER()).isDefined();
        program.addBefore(
                flinkOrders ? FlinkBatchProgram.JOIN_REORDER() : FlinkBatchProgram.JOIN_REWRITE(),
                "lakeseam_statistics",
                guarded(statistics));
        if (session.getOptional(OptimizerConfigOptions.TABLE_OPTIMIZER_JOIN_REORDER_ENABLED)
                .isEmpty()) {
            program.addBefore(
                    FlinkBatchProgram.JOIN_REWRITE(),
                    "lakeseam_join_order",
                    guarded(
                            new JoinOrderRule(new FragmentTranslator(limits, expressions, false))
                                    ::apply));
        }
        program.addBefore(
                FlinkBatchProgram.PHYSICAL(),
                "lakeseam_fragments",
                guarded(
                        new FragmentRule(new FragmentTranslator(limits, expressions, true))
                                ::apply));
        program.addLast(
                "lakeseam_reader_work", guarded(new ReaderWorkRule(limits, expressions)::apply));
        program.addLast("lakeseam_group_merge", guarded(new GroupMergeRule(expressions)::apply));
    }

    /** Two of Flink's rules do harm once they have statistics. */
    private static void dropMisledRules(
            FlinkChainedProgram<BatchOptimizeContext> program, TableConfig session) {
        // This one turns a SUM over a join into a sum of products, and rounds decimals in them.
        // It also puts shuffles below joins that need none.
        program.getFlinkRuleSetProgram(FlinkBatchProgram.LOGICAL())
                .get()
                .remove(RuleSets.ofList(FlinkAggregateJoinTransposeRule.EXTENDED));
        // Where the user has disabled operators, nested loops may be all that is left.
        if (session.getOptional(ExecutionConfigOptions.TABLE_EXEC_DISABLED_OPERATORS).isEmpty()) {
            FlinkRuleSetProgram<BatchOptimizeContext> physical =
                    program.getFlinkRuleSetProgram(FlinkBatchProgram.PHYSICAL()).get();
            physical.remove(RuleSets.ofList(BatchPhysicalNestedLoopJoinRule.INSTANCE()));
            physical.add(RuleSets.ofList(new KeylessLoopsRule()));
        }
    }

    private static RelNode prepare(RelNode root, TableConfig session) {
        RelNode timed = TimedScans.mark(root);
        if (PlanningContext.current().isCompilingAPlan()) {
            LostHints.check(timed, session);
        }
        return session.get(LakeseamOptions.OPTIMIZER_ENABLED) ? LongLists.shield(timed) : timed;
    }

    private static RelNode optimizeStream(RelNode root, StreamOptimizeContext context) {
        TableConfig session = context.getTableConfig();
        RelNode timed = prepare(root, session);
        RelNode plan = streamProgram(session).optimize(timed, context);
        StreamWindows.checkEnd(plan, session);
        if (!StreamWindows.holdIdleRows(plan, session)
                || session.getOptional(PHASES)
                        .filter(set -> !set.equalsIgnoreCase("AUTO"))
                        .isPresent()) {
            return plan;
        }
        Optional<String> before = session.getConfiguration().getOptional(PHASES);
        session.set(PHASES, "ONE_PHASE");
        try {
            return streamProgram(session).optimize(timed, context);
        } finally {
            session.getConfiguration().removeConfig(PHASES);
            before.ifPresent(set -> session.set(PHASES, set));
        }
    }

    private static FlinkChainedProgram<StreamOptimizeContext> streamProgram(TableConfig session) {
        FlinkChainedProgram<StreamOptimizeContext> program =
                FlinkStreamProgram.buildProgram(session);
        if (!PlanningContext.current().isCompilingAPlan()) {
            program.addBefore(
                    FlinkStreamProgram.PHYSICAL(),
                    "lakeseam_lookups",
                    (plan, context) -> CachedLookups.mark(plan));
        }
        return program;
    }

    /** No rule changes the nodes that it is given, so Flink's plan still stands if one fails. */
    private static FlinkOptimizeProgram<BatchOptimizeContext> guarded(UnaryOperator<RelNode> rule) {
        return (root, context) -> {
            try {
                return rule.apply(root);
            } catch (RuntimeException | LinkageError e) {
                LoggerFactory.getLogger(RulesConfig.class)
                        .warn(
                                "A planner rule of Lakeseam's has failed, and Flink's own plan is used.",
                                e);
                return root;
            }
        };
    }

    @Override
    public Option<FlinkChainedProgram<StreamOptimizeContext>> getStreamProgram() {
        FlinkChainedProgram<StreamOptimizeContext> program = new FlinkChainedProgram<>();
        program.addLast("lakeseam", RulesConfig::optimizeStream);
        return Option.apply(program);
    }

    @Override
    public boolean replacesSqlOperatorTable() {
        return false;
    }

    @Override
    public Option<SqlOperatorTable> getSqlOperatorTable() {
        return Option.empty();
    }

    @Override
    public Option<SqlParser.Config> getSqlParserConfig() {
        return Option.empty();
    }

    @Override
    public Option<SqlToRelConverter.Config> getSqlToRelConverterConfig() {
        return Option.empty();
    }
}
