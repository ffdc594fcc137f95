"""The jobs of Heritrix, and the parts that they are written in."""

import re
from pathlib import Path

from fuzz.target import as_text, target
from toecrawl.engine.errors import JobError
from toecrawl.engine.order.secrets import REFERENCE
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.heritrix.importing import import_job
from toecrawl.jobs.heritrix.java_regex import python_pattern

_STOCK = Path(__file__).parents[1] / "jobs/heritrix"
_SMALL = """<beans><bean class="PropertyOverrideConfigurer"><property name="properties"><value>
seeds.textSource.value=a.example\\n+b.example
fetchHttp.acceptHeaders[0]=DNT: ${one}
fetchHttp.httpProxyHost=proxy.example
disposition.minDelayMs=${one}
metadata.jobName=name
quotaEnforcer.hostMaxAllKb=7
</value></property></bean>
<bean class="PropertyPlaceholderConfigurer" p:properties="one=1"/>
<bean id="scope" class="DecideRuleSequence"><property name="rules"><list><ref bean="on"/>
<bean class="NotMatchesRegexDecideRule" p:regex=".*x" p:decision="REJECT"/></list></property></bean>
<bean id="on" class="OnDomainsDecideRule"><property name="surtsSource.value" value="+http://(org,a,"/></bean>
<bean id="s" class="Sheet"><property name="map"><map><entry key="frontier.maxRetries" value="2"/></map></property>
</bean>
<bean class="SurtPrefixesSheetAssociation" p:surtPrefixes="http://(org,a,)/" p:targetSheetNames="s"/>
<bean class="CredentialStore"><property name="credentials"><bean class="HtmlFormCredential" p:domain="a.example">
<property name="formItems"><props><prop key="user">ann</prop><prop key="pwd">x</prop><prop key="y">z</prop></props>
</property></bean></property></bean></beans>"""


@target(
    [_SMALL, (_STOCK / "stock3/crawler-beans.cxml").read_bytes(), (_STOCK / "stock1/order.xml").read_bytes()],
    "${HOME}¦${one}¦#{x}¦&#10;¦&#x85;¦&#x2028;¦&amp;¦&x;¦\\n¦\\u0000¦\\ud800¦\\¦'¦: ¦ #¦[0]¦.¦-1¦1e99¦0.5"
    '¦茶¦\udcff¦<null/>¦<list/>¦<ref bean="scope"/>¦ parent="on"¦ parent="scope"'
    '¦<bean/>¦<map><entry/></map>¦<!DOCTYPE a [<!ENTITY x "y">]>',
)
def heritrix_job(data):
    try:
        imported = import_job(data, "job.xml", None)
    except JobError as error:
        assert str(error).startswith("job.xml")
        return
    order = parse_job(imported.text, "job.yaml", Path()).order
    assert all(line.isprintable() for line in imported.text.split("\n"))
    assert all(entry in imported.text or "\ufffd" in entry for entry in imported.left_out)
    assert "/" not in str(order.seeds_file)
    assert all(re.fullmatch(r"\w+", each.use) for each in [*order.processors, *order.scope.rules])
    expanded = [order.fetch.proxy]
    for fetch in (order.fetch, *(each.fetch for each in order.overrides)):
        expanded += fetch.headers.values()
    for login in order.credentials:
        expanded += [login.user, login.password, *login.fields.values()]
    assert all(name.startswith("CRAWL_") for text in expanded for name in REFERENCE.findall(text or ""))


@target(
    [r".*(?i)\.(zip|Q\Q.*\E)|(?<a>[\p{Alpha}^]+)\k<a>\z"],
    "(?i)¦(?-i)¦(?x)¦(¦)¦|¦[¦]¦^¦&&¦\\Q¦\\E¦\\¦\\p{Digit}¦{2}¦*+",
)
def java_regex(data):
    try:
        pattern = python_pattern(as_text(data))
    except ValueError:
        return
    assert re.compile(pattern).pattern == pattern
