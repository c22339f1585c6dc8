<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>firesteel</groupId>
    <artifactId>firesteel-parent</artifactId>
    <version>0.1.0</version>
  </parent>

  <artifactId>firesteel-shim</artifactId>
  <name>Firesteel shim</name>
  <description>Loads the native library and reads its batches, without Spark</description>

  <properties>
    <!-- Holds <os>-<arch>/libfiresteel.{so,dylib}. scripts/build sets it. -->
    <firesteel.native.dir>${project.basedir}/../target/native/firesteel/native</firesteel.native.dir>
    <proto.dir>${project.basedir}/../../native/plan/proto</proto.dir>
    <arrow.version>19.0.0</arrow.version>
  </properties>

  <dependencies>
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-javalite</artifactId>
      <version>${protobuf.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.jupiter</groupId>
      <artifactId>junit-jupiter</artifactId>
      <version>${junit.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-c-data</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
    <dependency>
      <groupId>org.apache.arrow</groupId>
      <artifactId>arrow-memory-unsafe</artifactId>
      <version>${arrow.version}</version>
      <scope>test</scope>
    </dependency>
  </dependencies>

  <build>
    <resources>
      <resource>
        <directory>${firesteel.native.dir}</directory>
        <targetPath>firesteel/native</targetPath>
        <includes>
          <include>*/libfiresteel.so</include>
          <include>*/libfiresteel.dylib</include>
        </includes>
      </resource>
      <!-- BuildIdentity and build.rs each hash these files, and the results must agree. -->
      <resource>
        <directory>${proto.dir}</directory>
        <targetPath>firesteel/contract</targetPath>
      </resource>
      <resource>
        <directory>src/main/java/firesteel/shim</directory>
        <targetPath>firesteel/contract</targetPath>
        <includes>
          <include>Callbacks.java</include>
          <include>Natives.java</include>
        </includes>
      </resource>
      <resource>
        <directory>src/main/resources</directory>
        <filtering>true</filtering>
      </resource>
    </resources>
    <plugins>
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <!-- The last version that runs on Maven 3.8. -->
        <version>3.10.3</version>
        <configuration>
          <protocVersion>${protobuf.version}</protocVersion>
          <liteOnly>true</liteOnly>
          <ignoreProjectDependencies>true</ignoreProjectDependencies>
          <embedSourcesInClassOutputs>false</embedSourcesInClassOutputs>
          <sourceDirectories>
            <sourceDirectory>${proto.dir}</sourceDirectory>
          </sourceDirectories>
        </configuration>
        <executions>
          <execution>
            <goals>
              <goal>generate</goal>
            </goals>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <executions>
          <execution>
            <id>default-testCompile</id>
            <!-- Arrow Java needs a newer Java than the shim, and names annotations that it lacks. -->
            <configuration>
              <testRelease>17</testRelease>
              <compilerArgs combine.children="append">
                <arg>-Xlint:-classfile</arg>
              </compilerArgs>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <artifactId>maven-surefire-plugin</artifactId>
        <configuration>
          <argLine>-Xcheck:jni -XX:TieredStopAtLevel=1 -XX:+UseSerialGC --add-opens=java.base/java.nio=ALL-UNNAMED</argLine>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
