package io.lakeseam.flink.compat;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.apache.flink.table.catalog.Catalog;
import org.apache.flink.table.catalog.GenericInMemoryCatalog;
import org.apache.flink.table.catalog.ObjectPath;
import org.apache.flink.table.catalog.exceptions.DatabaseNotExistException;
import org.apache.flink.table.catalog.exceptions.TableNotExistException;
import org.junit.jupiter.api.Test;

/** A catalog that extends another loses none of its methods, and no override by a slip. */
class ForwardingTest {
    private final Catalog target =
            new GenericInMemoryCatalog("target") {
                @Override
                public List<String> listProcedures(String database) {
                    return List.of("compact");
                }
            };

    @Test
    void everyOtherCallReachesTheTarget() throws Exception {
        Catalog catalog = Forwarding.extending(Catalog.class, target, new Listing());

        assertThat(catalog.listTables("default")).containsExactly("shown");
        assertThat(catalog.listDatabases()).containsExactly("default");
        // The interface has a default for this method.
        assertThat(catalog.listProcedures("sys")).containsExactly("compact");
    }

    @Test
    void checkedErrorsKeepTheirTypes() {
        Catalog catalog = Forwarding.extending(Catalog.class, target, new Listing());

        assertThatThrownBy(() -> catalog.listTables("other"))
                .isInstanceOf(DatabaseNotExistException.class);
        assertThatThrownBy(() -> catalog.getTable(new ObjectPath("default", "t")))
                .isInstanceOf(TableNotExistException.class);
    }

    @Test
    void aMethodThatOverridesNothingIsRejected() {
        assertThatThrownBy(() -> Forwarding.extending(Catalog.class, target, new Misspelt()))
                .hasMessageContaining("listTable(");
    }

    /** Overrides one method. */
    public static final class Listing {
        public List<String> listTables(String database) throws DatabaseNotExistException {
            if (!database.equals("default")) {
                throw new DatabaseNotExistException("target", database);
            }
            return List.of("shown");
        }
    }

    /** Was meant to override it too. */
    public static final class Misspelt {
        public List<String> listTable(String database) {
            return List.of(database);
        }
    }
}
