package io.lakeseam.flink.sql.rules;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import io.lakeseam.flink.config.LakeseamOptions;
import io.lakeseam.flink.sql.catalog.CatalogTables;
import io.lakeseam.flink.sql.declaration.TableDescriptions;
import io.lakeseam.flink.sql.source.LakeseamTableSource;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import javax.annotation.Nullable;
import org.apache.calcite.plan.RelOptUtil;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Aggregate;
import org.apache.calcite.rel.core.Calc;
import org.apache.calcite.rel.core.Filter;
import org.apache.calcite.rel.core.Project;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.logical.LogicalAggregate;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.rex.RexCall;
import org.apache.calcite.rex.RexFieldAccess;
import org.apache.calcite.rex.RexInputRef;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.rex.RexProgram;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.ContextResolvedTable;
import org.apache.flink.table.plan.stats.TableStats;
import org.apache.flink.table.planner.calcite.FlinkTypeFactory;
import org.apache.flink.table.planner.plan.nodes.calcite.Expand;
import org.apache.flink.table.planner.plan.nodes.logical.FlinkLogicalAggregate;
import org.apache.flink.table.planner.plan.nodes.physical.batch.BatchPhysicalSort;
import org.apache.flink.table.planner.plan.schema.IntermediateRelTable;
import org.apache.flink.table.planner.plan.schema.TableSourceTable;
import org.apache.flink.table.planner.plan.stats.FlinkStatistic;
import org.apache.flink.table.planner.plan.utils.FlinkRexUtil;
import org.apache.flink.table.planner.utils.JavaScalaConversionUtil;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.RowType;
import scala.collection.Seq;

/** What all rules need of a plan's nodes. */
final class Plans {
    private Plans() {}

    /** The node with each input rewritten. It is the same node if none has changed. */
    static RelNode withInputs(RelNode node, UnaryOperator<RelNode> rewrite) {
        List<RelNode> inputs = node.getInputs().stream().map(rewrite).collect(toList());
        return inputs.equals(node.getInputs()) ? node : node.copy(node.getTraitSet(), inputs);
    }

    /** The source that a node scans, if it is one of that class. */
    static <S> Optional<S> source(RelNode node, Class<S> kind) {
        return node instanceof TableScan && node.getTable() instanceof TableSourceTable
                ? Optional.of(table(node).tableSource()).filter(kind::isInstance).map(kind::cast)
                : Optional.empty();
    }

    /** The node, or its input if it is the sort that one of Flink's aggregates needs. */
    static RelNode unsorted(RelNode node) {
        return node instanceof BatchPhysicalSort ? node.getInput(0) : node;
    }

    static TableSourceTable table(RelNode scan) {
        return (TableSourceTable) requireNonNull(scan.getTable());
    }

    /** The condition and the projections of a node that has nothing else. */
    static Optional<RexProgram> program(RelNode node) {
        if (node instanceof Calc) {
            return Optional.of(((Calc) node).getProgram());
        }
        if (!(node instanceof Project || node instanceof Filter)) {
            return Optional.empty();
        }
        RexBuilder rex = node.getCluster().getRexBuilder();
        RelDataType input = node.getInput(0).getRowType();
        boolean projects = node instanceof Project;
        List<? extends RexNode> outputs =
                projects ? ((Project) node).getProjects() : rex.identityProjects(input);
        RexNode condition = projects ? null : ((Filter) node).getCondition();
        return Optional.of(RexProgram.create(input, outputs, condition, node.getRowType(), rex));
    }

    /** Whether it is a GROUP BY of its keys alone. A group window is an Aggregate too. */
    static boolean isPlainAggregate(RelNode node) {
        return (node instanceof LogicalAggregate || node instanceof FlinkLogicalAggregate)
                && Aggregate.isSimple((Aggregate) node);
    }

    static boolean isProgram(RelNode node) {
        return node instanceof Calc || node instanceof Project || node instanceof Filter;
    }

    /** The condition of a node that {@link #isProgram is a program}, or null if it has none. */
    static @Nullable RexNode condition(RelNode node) {
        if (node instanceof Calc) {
            RexProgram program = ((Calc) node).getProgram();
            return program.getCondition() == null
                    ? null
                    : program.expandLocalRef(program.getCondition());
        }
        return node instanceof Filter ? ((Filter) node).getCondition() : null;
    }

    /**
     * The input field that a program gives unchanged in that place, or that an aggregate groups by.
     */
    static OptionalInt inputField(RelNode node, int field) {
        RexNode value = null;
        if (node instanceof Filter) {
            return OptionalInt.of(field);
        } else if (isPlainAggregate(node)) {
            Aggregate aggregate = (Aggregate) node;
            return field < aggregate.getGroupCount()
                    ? OptionalInt.of(aggregate.getGroupSet().nth(field))
                    : OptionalInt.empty();
        } else if (node instanceof Project) {
            value = ((Project) node).getProjects().get(field);
        } else if (node instanceof Calc) {
            RexProgram program = ((Calc) node).getProgram();
            value = program.expandLocalRef(program.getProjectList().get(field));
        }
        return value instanceof RexInputRef
                ? OptionalInt.of(((RexInputRef) value).getIndex())
                : OptionalInt.empty();
    }

    static List<RexNode> conjuncts(RexProgram program) {
        return program.getCondition() == null
                ? List.of()
                : RelOptUtil.conjunctions(program.expandLocalRef(program.getCondition()));
    }

    static List<RexNode> projections(RexProgram program) {
        return program.expandList(program.getProjectList());
    }

    static RowType rowType(RelNode node) {
        return FlinkTypeFactory.toLogicalRowType(node.getRowType());
    }

    static LogicalType type(RexNode node) {
        return FlinkTypeFactory.toLogicalType(node.getType());
    }

    /** Expressions as Flink's plans show them, and the types that this would hide. */
    static String describe(List<RexNode> nodes, RelDataType input) {
        Seq<String> names = JavaScalaConversionUtil.toScala(input.getFieldNames());
        return nodes.stream()
                .map(node -> FlinkRexUtil.getExpressionString(node, names) + hiddenTypes(node))
                .collect(joining(", ", "[", "]"));
    }

    static String describe(Expand expand) {
        return expand.projects().stream()
                .map(outputs -> describe(outputs, expand.getInput().getRowType()))
                .collect(joining(", ", "expand=[", "]"));
    }

    /** The RETURNING clause of a JSON function is no operand, and shows only in the call's type. */
    private static String hiddenTypes(RexNode node) {
        if (!(node instanceof RexCall)) {
            return node instanceof RexFieldAccess
                    ? hiddenTypes(((RexFieldAccess) node).getReferenceExpr())
                    : "";
        }
        RexCall call = (RexCall) node;
        return (call.getOperator().getName().startsWith("JSON") ? ":" + call.getType() : "")
                + call.getOperands().stream().map(Plans::hiddenTypes).collect(joining());
    }

    /** The statistics of a scan that replaces a node: only the node's number of rows. */
    static FlinkStatistic statisticOf(@Nullable Double rows) {
        return rows == null
                ? FlinkStatistic.UNKNOWN()
                : FlinkStatistic.builder().tableStats(new TableStats(rows.longValue())).build();
    }

    static boolean readsLakeseam(RelNode node) {
        return source(node, LakeseamTableSource.class).isPresent()
                || node.getInputs().stream().anyMatch(Plans::readsLakeseam);
    }

    static boolean isLakeseams(ContextResolvedTable table) {
        String connector = table.getResolvedTable().getOptions().get(TableDescriptions.CONNECTOR);
        // A system table names no connector.
        return connector == null
                ? table.getCatalog()
                        .flatMap(Catalog::getFactory)
                        .filter(CatalogTables.class::isInstance)
                        .isPresent()
                : connector.startsWith(LakeseamOptions.IDENTIFIER);
    }

    /** A node's inputs. Those of a scan of a part that several sinks share are that part. */
    static List<RelNode> inputs(RelNode node) {
        return node instanceof TableScan && node.getTable() instanceof IntermediateRelTable
                ? List.of(((IntermediateRelTable) node.getTable()).relNode())
                : node.getInputs();
    }

    /** A node and all below it. */
    static Stream<RelNode> all(RelNode node) {
        return Stream.concat(Stream.of(node), inputs(node).stream().flatMap(Plans::all));
    }
}
