<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN"
    "https://checkstyle.org/dtds/configuration_1_3.dtd">
<!-- Layout is Spotless's job. These rules hold what a formatter cannot. -->
<module name="Checker">
  <module name="FileLength">
    <property name="max" value="500"/>
  </module>
  <module name="RegexpSingleline">
    <property name="format" value="Thread\.sleep\("/>
    <property name="message" value="Wait on a condition, not on a sleep."/>
  </module>
  <module name="RegexpSingleline">
    <property name="format" value="new RuntimeException\("/>
    <property name="message" value="Throw an error that names the table and the remedy."/>
  </module>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="UnusedImports"/>
    <module name="IllegalImport">
      <property name="illegalPkgs" value="sun,org.mockito,org.easymock,com.google.common"/>
    </module>
    <module name="ConstantName"/>
    <module name="LocalVariableName"/>
    <module name="MemberName"/>
    <module name="MethodName"/>
    <module name="ParameterName"/>
    <module name="TypeName"/>
    <module name="OneTopLevelClass"/>
    <module name="NeedBraces"/>
    <module name="EmptyCatchBlock"/>
    <module name="EmptyStatement"/>
    <module name="EqualsHashCode"/>
    <module name="FallThrough"/>
    <module name="MissingSwitchDefault"/>
    <module name="ModifierOrder"/>
    <module name="SimplifyBooleanExpression"/>
    <module name="StringLiteralEquality"/>
    <module name="UnusedLocalVariable"/>
    <module name="HideUtilityClassConstructor"/>
    <module name="ParameterNumber">
      <property name="max" value="8"/>
      <property name="ignoreOverriddenMethods" value="true"/>
    </module>
    <module name="MethodLength">
      <property name="max" value="100"/>
    </module>
    <module name="MissingJavadocType">
      <property name="scope" value="package"/>
    </module>
  </module>
</module>
