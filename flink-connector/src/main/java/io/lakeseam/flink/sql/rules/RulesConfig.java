package io.lakeseam.flink.sql.rules;

import io.lakeseam.flink.config.LakeseamOptions;
import java.util.function.UnaryOperator;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.sql.SqlOperatorTable;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql2rel.SqlToRelConverter;
import org.apache.flink.annotation.Internal;
import org.apache.flink.table.api.TableConfig;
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
        if (session.get(LakeseamOptions.OPTIMIZER_ENABLED)) {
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
                    "lakeseam_reader_steps",
                    guarded(new ReaderStepsRule(session, expressions)::apply));
        }
        return program.optimize(TimedScans.mark(root), context);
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
        program.addLast(
                "lakeseam",
                (root, context) ->
                        FlinkStreamProgram.buildProgram(context.getTableConfig())
                                .optimize(TimedScans.mark(root), context));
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
