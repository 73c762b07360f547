package io.lakeseam.e2e.queries;

import static java.util.stream.Collectors.toList;

import io.lakeseam.e2e.stack.Stack;
import io.lakeseam.e2e.stack.TableShape;
import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.PaimonRows;
import io.lakeseam.e2e.support.RandomRows;
import io.lakeseam.e2e.support.StackTest;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.types.Row;

/** The tables that one seed's queries read: two in Fluss, and one in Paimon. */
final class World implements AutoCloseable {
    final Stack stack;
    final QueriedTable facts;
    final QueriedTable dimensions;

    /** A Paimon table with the dimensions' columns and rows of its own. */
    final String archive = StackTest.newName();

    final boolean replicated;
    private final Oracle oracle = new Oracle();

    World(Stack stack, RandomRows random) throws Exception {
        this.stack = stack;
        this.replicated = random.oneIn(6);
        boolean localTime = random.oneIn(2);
        this.facts = new QueriedTable(random, true, localTime, replicated ? 2 : 1);
        this.dimensions = new QueriedTable(random, false, localTime, replicated ? 2 : 1);
        facts.fill(new Model(stack.create(StackTest.newName(), facts.shape), facts.shape), 150);
        dimensions.fill(
                new Model(stack.create(StackTest.newName(), dimensions.shape), dimensions.shape),
                45);

        List<Row> archived = Stream.generate(dimensions::next).limit(40).collect(toList());
        stack.warehouse().create(archive, TableShape.of(dimensions.shape.columns()));
        PaimonRows.write(stack.warehouse().table(archive), archived);
        oracle.load("archive", dimensions.types.keySet(), archived);
    }

    /** What the query should give now. */
    List<Row> expected(Query query) throws SQLException {
        oracle.load("facts", facts.types.keySet(), facts.model().rows());
        oracle.load("dimensions", dimensions.types.keySet(), dimensions.model().rows());
        return oracle.rows(query.forOracle());
    }

    /** Stops the server that leads a bucket of the facts, and starts it again as a follower. */
    void changeLeader() throws Exception {
        int leader = facts.model().live().leaders().get(0).getLeaderId();
        stack.servers().stopTabletServer(leader);
        stack.servers().startTabletServer(leader);
    }

    @Override
    public void close() throws SQLException {
        oracle.close();
    }

    void drop() throws Exception {
        facts.model().live().drop();
        dimensions.model().live().drop();
        stack.warehouse().drop(archive);
    }
}
