<?xml version="1.0" encoding="UTF-8"?>
<!-- Builds nothing: scripts/run resolves Spark's class path through it, and scripts/lint formats Demo.java. -->
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>firesteel</groupId>
    <artifactId>firesteel-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../jvm/pom.xml</relativePath>
  </parent>

  <artifactId>firesteel-demo</artifactId>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_${scala.binary.version}</artifactId>
      <version>${spark.version}</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <version>3.8.1</version>
      </plugin>
      <plugin>
        <groupId>com.diffplug.spotless</groupId>
        <artifactId>spotless-maven-plugin</artifactId>
        <configuration>
          <java>
            <includes>
              <include>*.java</include>
            </includes>
          </java>
          <scala>
            <scalafmt>
              <file>${project.basedir}/../../jvm/.scalafmt.conf</file>
            </scalafmt>
          </scala>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
