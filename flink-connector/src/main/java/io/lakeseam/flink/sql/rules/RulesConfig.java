package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.LakeseamOptions;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.sql.SqlOperatorTable;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql2rel.SqlToRelConverter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.configuration.ConfigOptions;
import org.apache.flink.table.api.TableConfig;
import org.apache.flink.table.api.config.OptimizerConfigOptions;
import org.apache.flink.table.planner.calcite.CalciteConfig;
import org.apache.flink.table.planner.plan.optimize.program.BatchOptimizeContext;
import org.apache.flink.table.planner.plan.optimize.program.FlinkBatchProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkChainedProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkOptimizeProgram;
import org.apache.flink.table.planner.plan.optimize.program.FlinkStreamProgram;
import org.apache.flink.table.planner.plan.optimize.program.StreamOptimizeContext;
import org.slf4j.LoggerFactory;
import scala.Option;

/**
 * Flink's default planner configuration, but for more phases in its programs. It has no state, and
 * serves every session.
 */
@Internal
public final class RulesConfig implements CalciteConfig {
    private static final ConfigOption<String> PHASES =
            ConfigOptions.key(OptimizerConfigOptions.TABLE_OPTIMIZER_AGG_PHASE_STRATEGY.key())
                    .stringType()
                    .noDefaultValue();

    @Override
    public Option<FlinkChainedProgram<BatchOptimizeContext>> getBatchProgram() {
        FlinkChainedProgram<BatchOptimizeContext> program = new FlinkChainedProgram<>();
        program.addLast("lakeseam", RulesConfig::optimize);
        return Option.apply(program);
    }

    /** The program is built for each query, since it depends on the session's settings. */
    private static RelNode optimize(RelNode root, BatchOptimizeContext context) {
        TableConfig session = context.getTableConfig();
        FlinkChainedProgram<BatchOptimizeContext> program = FlinkBatchProgram.buildProgram(session);
        // A compiled plan makes its sources anew, without the work that a rule has given them.
        if (session.get(LakeseamOptions.OPTIMIZER_ENABLED)
                && !PlanningContext.current().isCompilingAPlan()) {
            Expressions expressions = new Expressions(session, context.getClassLoader());
            JoinTranslator joins = new JoinTranslator(session, expressions);
            program.addBefore(
                    FlinkBatchProgram.JOIN_REWRITE(),
                    "lakeseam_join_order",
                    guarded(new JoinOrderRule(joins)::apply));
            program.addBefore(
                    FlinkBatchProgram.PHYSICAL(),
                    "lakeseam_bucket_join",
                    guarded(new BucketJoinRule(session, joins)::apply));
            program.addLast(
                    "lakeseam_reader_work",
                    guarded(new ReaderWorkRule(session, expressions)::apply));
        }
        return program.optimize(prepare(root, session), context);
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
        RelNode plan = FlinkStreamProgram.buildProgram(session).optimize(timed, context);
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
            return FlinkStreamProgram.buildProgram(session).optimize(timed, context);
        } finally {
            session.getConfiguration().removeConfig(PHASES);
            before.ifPresent(set -> session.set(PHASES, set));
        }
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
