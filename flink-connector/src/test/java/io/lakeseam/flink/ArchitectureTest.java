package io.lakeseam.flink;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import org.apache.flink.annotation.Internal;
import org.apache.flink.annotation.PublicEvolving;
import org.junit.jupiter.api.Test;

/** Imports point down the list of packages, and each store's classes stay in its own. */
class ArchitectureTest {
    private static final JavaClasses CODE =
            new ClassFileImporter()
                    .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
                    .importPackages("io.lakeseam.flink");
    private static final List<String> ORDER =
            List.of(
                    "sql", "join", "sink", "source", "scan", "context", "fluss", "paimon",
                    "parquet", "common", "compat");

    private static String[] packages(List<String> names) {
        return names.stream()
                .map(name -> "io.lakeseam.flink." + name + "..")
                .toArray(String[]::new);
    }

    @Test
    void importsPointDown() {
        for (int i = 1; i < ORDER.size(); i++) {
            noClasses()
                    .that()
                    .resideInAnyPackage(packages(ORDER.subList(i, i + 1)))
                    .should()
                    .dependOnClassesThat()
                    .resideInAnyPackage(packages(ORDER.subList(0, i)))
                    .check(CODE);
        }
    }

    @Test
    void onlyTheUpperPackagesUseFlinksRuntime() {
        noClasses()
                .that()
                .resideInAnyPackage(
                        packages(ORDER.subList(ORDER.indexOf("scan"), ORDER.indexOf("compat"))))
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
                .resideOutsideOfPackages(packages(List.of("fluss")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.fluss.rpc..",
                        "org.apache.fluss.record..",
                        "org.apache.fluss.row..")
                .check(CODE);
        noClasses()
                .that()
                .resideOutsideOfPackages(packages(List.of("paimon", "parquet")))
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
                        "BucketJoinSource",
                        "BucketJoinSourceBuilder",
                        "JoinType");
    }
}
