"""The two files of a job that has just been created."""

BLANK_JOB = """\
# This job was made through Heritrix's API, and its crawler-beans.cxml has not been imported yet.
# Upload that file and build the job, or write the job here.
seeds: []
"""

# Scripts fetch this file, replace Heritrix's own placeholders in it, and send it back.
STARTER_BEANS = b"""\
<?xml version="1.0" encoding="UTF-8"?>
<!-- Give a contact URL and seeds, or replace this file with a configuration of your own. -->
<beans xmlns="http://www.springframework.org/schema/beans">
 <bean id="simpleOverrides" class="org.springframework.beans.factory.config.PropertyOverrideConfigurer">
  <property name="properties">
   <value>
metadata.operatorContactUrl=ENTER_AN_URL_WITH_YOUR_CONTACT_INFO_HERE_FOR_WEBMASTERS_AFFECTED_BY_YOUR_CRAWL
   </value>
  </property>
 </bean>
 <bean id="longerOverrides" class="org.springframework.beans.factory.config.PropertyOverrideConfigurer">
  <property name="properties">
   <props>
    <prop key="seeds.textSource.value">
# URLS HERE
http://example.example/example
    </prop>
   </props>
  </property>
 </bean>
 <bean id="metadata" class="org.archive.modules.CrawlMetadata"/>
 <bean id="seeds" class="org.archive.modules.seeds.TextSeedModule">
  <property name="textSource"><bean class="org.archive.spring.ConfigString"/></property>
 </bean>
 <bean id="disposition" class="org.archive.crawler.postprocessor.DispositionProcessor"/>
 <bean id="crawlController" class="org.archive.crawler.framework.CrawlController">
  <property name="pauseAtStart" value="true"/>
 </bean>
</beans>
"""
