package io.lakeseam.flink;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import io.lakeseam.flink.compat.MetadataFiles;
import io.lakeseam.flink.compat.PlanningContext;
import io.lakeseam.flink.config.StoreAddress;
import io.lakeseam.flink.fluss.FlussCluster;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.apache.flink.util.ExceptionUtils;
import org.junit.jupiter.api.Test;

/** Imports point down the list of packages, and each store's classes stay in its own. */
class ArchitectureTest {
    private static final JavaClasses CODE =
            new ClassFileImporter()
                    .withImportOption(location -> !location.contains("/test-classes"))
                    .importPackages("io.lakeseam.flink");

    /** Each package may import only from those that come after it. */
    private static final List<String> ORDER =
            List.of(
                    "tiering",
                    "sql",
                    "sql.rules",
                    "sql.catalog",
                    "sql.procedure",
                    "sql.sink",
                    "sql.source",
                    "sql.planner",
                    "sql.declaration",
                    "lookup",
                    "lookup.rows",
                    "join",
                    "join.declared",
                    "sink",
                    "source",
                    "source.enumerator",
                    "source.reader",
                    "source.split",
                    "plan",
                    "join.hash",
                    "compute.aggregate",
                    "compute.expression",
                    "scan",
                    "scan.mask",
                    "scan.plan",
                    "context",
                    "lake",
                    "store",
                    "official",
                    "fluss.lake",
                    "fluss.kv",
                    "fluss.log",
                    "fluss",
                    "paimon.commit",
                    "paimon.bookmark",
                    "paimon.write.writer",
                    "paimon.write.route",
                    "paimon.write.sort",
                    "paimon.write",
                    "paimon.read",
                    "paimon.backfill",
                    "paimon.repair",
                    "paimon",
                    "paimon.row",
                    "parquet.write",
                    "parquet.read",
                    "config",
                    "table",
                    "spill",
                    "data.nested",
                    "data.binary",
                    "data.column",
                    "data",
                    "compat",
                    "state",
                    "metrics",
                    "concurrent",
                    "error");

    private static String[] packages(List<String> names) {
        return names.stream().map(name -> "io.lakeseam.flink." + name).toArray(String[]::new);
    }

    @Test
    void importsPointDown() {
        // The API's enums stay in the packages that they were released in, and any package may use
        // them.
        DescribedPredicate<JavaClass> notApiEnum =
                DescribedPredicate.describe(
                        "no enum of the API",
                        type -> !(type.isEnum() && type.isAnnotatedWith(PublicEvolving.class)));
        for (int i = 1; i < ORDER.size(); i++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(ORDER.subList(i, i + 1)))
                    .should()
                    .dependOnClassesThat(
                            resideInAnyPackage(packages(ORDER.subList(0, i))).and(notApiEnum))
                    .check(CODE);
        }
    }

    @Test
    void onlyTheUpperPackagesUseFlinksRuntime() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        packages(ORDER.subList(ORDER.indexOf("plan"), ORDER.indexOf("compat"))))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.flink.streaming..", "org.apache.flink.api.connector..")
                .check(CODE);
    }

    @Test
    void theStoresInternalsStayInTheirPackages() {
        noClasses()
                .that()
                .resideOutsideOfPackages(packages(List.of("fluss..", "compat")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.fluss.rpc..",
                        "org.apache.fluss.record..",
                        "org.apache.fluss.row..")
                .check(CODE);
        noClasses()
                .that()
                .resideOutsideOfPackages(packages(List.of("paimon..", "parquet..", "compat")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.paimon.operation..",
                        "org.apache.paimon.io..",
                        "org.apache.paimon.data..",
                        "org.apache.paimon.mergetree..",
                        "org.apache.paimon.shade..")
                .check(CODE);
    }

    @Test
    void everyPublicClassSaysWhetherItIsApi() {
        classes()
                .that()
                .arePublic()
                .and()
                .areTopLevelClasses()
                .should()
                .beAnnotatedWith(Internal.class)
                .orShould()
                .beAnnotatedWith(PublicEvolving.class)
                .check(CODE);
        assertThat(
                        CODE.stream()
                                .filter(type -> type.isAnnotatedWith(PublicEvolving.class))
                                .map(JavaClass::getSimpleName))
                .containsExactlyInAnyOrder(
                        "Engine",
                        "LakeseamException",
                        "Baseline",
                        "BucketRange",
                        "PartitionRanges",
                        "ContextStatus",
                        "ReadContext",
                        "ReadContexts",
                        "LakeseamSource",
                        "LakeseamSourceBuilder",
                        "StartupMode",
                        "LakeseamSink",
                        "LakeseamSinkBuilder",
                        "LakeseamTiering",
                        "BucketJoinSource",
                        "BucketJoinSourceBuilder",
                        "JoinType");
    }

    @Test
    void everyPackageIsInTheListAndSaysWhatItIsFor() {
        Set<String> found = CODE.stream().map(JavaClass::getPackageName).collect(toSet());
        assertThat(found)
                .allSatisfy(
                        name ->
                                assertThat(
                                                Path.of(
                                                        "src/main/java",
                                                        name.replace('.', '/'),
                                                        "package-info.java"))
                                        .exists());
        found.remove("io.lakeseam.flink");
        assertThat(found).containsExactlyInAnyOrder(packages(ORDER));
    }

    @Test
    void onlyCompatLeansOnPrivateNamesAndErrorTexts() {
        noClasses()
                .that()
                .resideOutsideOfPackages(packages(List.of("compat")))
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(Field.class, Method.class, Proxy.class, StackWalker.class)
                .orShould()
                .callMethod(
                        ExceptionUtils.class,
                        "findThrowableWithMessage",
                        Throwable.class,
                        String.class)
                .check(CODE);
    }

    @Test
    void onlyThePlanningContextOpensSideChannels() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(List.of("sql..", "official", "config", "compat")))
                .and()
                .doNotBelongToAnyOf(PlanningContext.class, MetadataFiles.class)
                .should()
                .dependOnClassesThat()
                .belongToAnyOf(StackWalker.class, ThreadLocal.class)
                .check(CODE);
    }

    @Test
    void nothingAboveTheStoreAsksWhichOneItHas() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(ORDER.subList(0, ORDER.indexOf("store"))))
                .should()
                .callMethod(StoreAddress.class, "servers")
                .orShould()
                .callMethod(StoreAddress.class, "flussOptions")
                .orShould()
                .dependOnClassesThat()
                .belongToAnyOf(FlussCluster.class)
                .check(CODE);
    }
}
