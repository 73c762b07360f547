package io.lakeseam.e2e.stack;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lakeseam.e2e.support.Model;
import io.lakeseam.e2e.support.StackTest;
import org.apache.flink.types.Row;
import org.apache.fluss.server.replica.Replica;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Tables share one writer of Fluss's, which never gives a row up. No test may block the next. */
@Timeout(60)
class StuckWriteTest {
    private static final TableShape SHAPE = TableShape.of("id INT");

    @AutoClose private final Stack stack = Stack.start();

    StuckWriteTest() throws Exception {}

    @Test
    void aTableIsDroppedWithRowsOnTheirWay() throws Exception {
        for (int i = 0; i < 10; i++) {
            new Model(stack.create(StackTest.newName(), SHAPE), SHAPE)
                    .put(0, 10, Row::of)
                    .live()
                    .drop();
        }

        assertTakesAnotherTable();
    }

    @Test
    void aRowIsNeverAcknowledged() throws Exception {
        LiveTable stuck = stack.create(StackTest.newName(), SHAPE);
        Replica leader = stuck.leaders().get(0);
        leader.makeFollower(FlussServers.election(leader, 1));
        new Model(stuck, SHAPE).put(1);

        assertThatThrownBy(stuck::drop).hasMessageContaining("not acknowledged");

        assertTakesAnotherTable();
    }

    private void assertTakesAnotherTable() throws Exception {
        Model table = new Model(stack.create(StackTest.newName(), SHAPE), SHAPE).put(1).flush();
        assertThat(stack.batch().rows("SELECT * FROM " + table)).containsExactly(Row.of(1));
    }
}
