import re
from pathlib import Path
from xml.sax.saxutils import escape

import pytest

from toecrawl import JobError
from toecrawl.engine.run.retry import back_off
from toecrawl.jobs.config.job import parse_job
from toecrawl.jobs.config.validate import check_job
from toecrawl.jobs.heritrix.importing import import_job
from toecrawl.jobs.heritrix.java_regex import python_pattern

HERE = Path(__file__).parent
ORDER = (HERE / "stock1/order.xml").read_text("utf-8")


def bean(kind, id="", **properties):
    """A value is text, XML, or a list or dict of those."""

    def xml(value):
        if isinstance(value, list):
            return f"<list>{''.join(map(xml, value))}</list>"
        if isinstance(value, dict):
            return "<map>" + "".join(f'<entry key="{key}">{xml(value[key])}</entry>' for key in value) + "</map>"
        return value if re.match("<(bean|ref) ", str(value)) else f"<value>{escape(str(value))}</value>"

    inner = "".join(f'<property name="{name}">{xml(value)}</property>' for name, value in properties.items())
    return f'<bean {f"id={id!r}" if id else ""} class="org.archive.{kind}">{inner}</bean>\n'


def overrides(*lines):
    return bean("PropertyOverrideConfigurer", properties="\n".join(lines))


def cxml(*beans, seeds="a.example"):
    source = bean("ConfigString", value=seeds) if not seeds.startswith("<") else seeds
    return f"<beans>{bean('TextSeedModule', 'seeds', textSource=source)}{''.join(beans)}</beans>"


def scope(*rules):
    return bean("DecideRuleSequence", "scope", rules=[bean("RejectDecideRule"), *rules])


class Result:
    def __init__(self, text, folder=None, **options):
        self.imported = import_job(text if isinstance(text, bytes) else text.encode(), "job.xml", folder, **options)
        self.text, self.left_out = self.imported.text, "\n".join(self.imported.left_out)
        self.job = parse_job(self.text, "job.yaml", folder or Path())
        self.order = self.job.order
        self.rules = [{"use": rule.use, **rule.settings} for rule in self.order.scope.rules]
        self.processors = {each.use: each.settings if each.enabled else None for each in self.order.processors}

    def accepts(self, *urls, hops="L"):
        scope = check_job(self.job, needs_secrets=False).scope
        return [scope.decide(url, hops)[0] for url in urls]


def order(*parts, seeds="a.example", folder):
    (folder / "seeds.txt").write_text(seeds)
    return Result(f"<crawl-order><controller>{''.join(parts)}</controller></crawl-order>", folder)


def test_where_the_file_is_silent_the_defaults_are_those_of_its_version(tmp_path):
    new, old = Result(cxml()), order(folder=tmp_path)
    for result, expected in ((new, (25, 5, 3, 30, "surt_authority", 2)), (old, (50, 4, 2, 20, "hostname", 3))):
        job, rest = result.order, result.order.politeness
        found = job.toe_threads, rest.delay_factor, rest.min_delay, rest.max_delay, job.frontier.queue_policy.use
        assert (*found, result.rules[3]["max_hops"]) == expected
        assert (job.fetch.max_retries, job.fetch.retry_delay, job.fetch.verify_certificates) == (5, 30, False)
        assert result.left_out == ""
    assert (new.imported.pauses_at_start, old.imported.pauses_at_start) == (True, False)


def test_retries_are_cut_so_that_a_broken_page_holds_no_crawl_open_for_long():
    sheet = bean("Sheet", "patient", map={"frontier.retryDelaySeconds": 1800, "frontier.maxRetries": 99})
    binding = bean("SurtPrefixesSheetAssociation", surtPrefixes=["http://(org,b,"], targetSheetNames=["patient"])
    result = Result(cxml(bean("BdbFrontier", "frontier", maxRetries=30, retryDelaySeconds=900), sheet, binding))
    for job in (result.order, result.order.for_host("b.org"), Result(cxml()).order):
        waits = [back_off(attempt + 1, job, site_answers=True) for attempt in range(job.fetch.max_retries)]
        assert 900 <= sum(waits) < 1000
    assert result.left_out.count("maxRetries: it was cut to 5") == 2
    assert result.left_out.count("retryDelaySeconds: it was cut to 30") == 2
    assert "# frontier.maxRetries; cut from 30" in result.text


def test_the_longest_delay_beats_the_shortest_as_it_did():
    hasty = overrides("disposition.maxDelayMs=500")
    assert Result(cxml(hasty)).order.politeness.min_delay == 0.5
    with_sheets = Result(cxml(hasty, bean("SurtPrefixesSheetAssociation")))
    assert with_sheets.order.politeness.min_delay == 3 and "min_delay is above max_delay" in with_sheets.left_out


@pytest.mark.parametrize(
    "seeds",
    [
        'Title,URL\nMarsh,http://a.example/\n"Fen, the",http://b.example/\n',
        'URL\n"http://a.example/"\nhttp://b.example/\tthe fen\n',
        "a.example\nb.example\n- http://b.example/\n",
    ],
)
def test_a_short_list_of_seeds_is_read_as_a_seeds_file_is(seeds, tmp_path):
    result = order(seeds=seeds, folder=tmp_path)
    assert result.order.seeds == ["http://a.example/", "http://b.example/"]
    assert result.accepts("http://b.example/x") == [True]
    assert ("line 3 of seeds.txt is skipped: a prefix must follow -" in result.left_out) == ("- " in seeds)


def test_an_empty_list_of_prefixes_and_a_rule_that_judges_otherwise_are_named(tmp_path):
    (tmp_path / "no.txt").write_text("# none yet\n")
    rules = (
        bean("SurtPrefixedDecideRule", surtsSourceFile="no.txt"),
        bean("ContentTypeMatchesRegexDecideRule", regex="x"),
    )
    left_out = Result(cxml(scope(*rules)), tmp_path).left_out
    assert "no.txt lists nothing" in left_out and "here it judges each response" in left_out


def test_an_old_scope_keeps_its_filters_against_traps(tmp_path):
    result = order(
        '<newObject name="scope" class="HostScope"><newObject name="exclude-filter" class="OrFilter">',
        '<map name="filters"><newObject name="loops" class="PathologicalPathFilter"/>',
        '<newObject name="deep" class="PathDepthFilter"><integer name="max-path-depth">4</integer>',
        '<boolean name="path-less-or-equal-return">false</boolean></newObject>',
        '<newObject name="carts" class="URIRegExpFilter"><string name="regexp">.*/cart</string></newObject>',
        "</map></newObject></newObject>",
        folder=tmp_path,
    )
    paths = {"x/x/y": True, "x/x/x/y": False, "a/b/c/d": True, "a/b/c/d/e": False, "cart": False}
    assert result.accepts(*(f"http://a.example/{path}" for path in paths)) == list(paths.values())
    assert result.left_out == ""


def test_overrides_placeholders_and_parents_are_applied(tmp_path):
    (tmp_path / "more.properties").write_text("limiter.maxTimeSeconds : ${hour}\nmetadata.jobName=\\u9e1f\\\n  s")
    result = Result(
        cxml(
            bean("PropertyPlaceholderConfigurer", properties="hour=36${zeros}\nzeros=00"),
            bean("PropertyOverrideConfigurer", location="more.properties"),
            overrides("pause.minDelayMs 250", "frontier.maxRetries=${absent:2}", "gone.size=1", "seeds.x[4].y=1"),
            '<bean id="base" abstract="true" class="DispositionProcessor" p:delayFactor="1.5" p:minDelayMs="9"/>',
            '<bean id="pause" parent="base" p:maxDelayMs="${unknown}"/>',
            bean("CrawlLimitEnforcer", "limiter", maxBytesDownload=5 * 10**9, maxDocumentsDownload=-1),
        ),
        tmp_path,
    )
    rest, limits = result.order.politeness, result.order.limits
    assert (rest.min_delay, rest.delay_factor, rest.max_delay) == (0.25, 1.5, 30)
    assert (limits.max_time, limits.max_bytes, limits.max_documents) == (3600, 5 * 10**9, None)
    assert (result.order.name, result.order.fetch.max_retries) == ("鸟s", 2)
    for name in ("pause.maxDelayMs: the file gives no value for '${unknown}'", "gone.size", "seeds.x[4].y"):
        assert name in result.left_out


def test_rules_judge_as_they_did():
    domains = bean("OnDomainsDecideRule", surtsSource=bean("ConfigString", value="+http://(org,b,www,"))
    inner = bean(
        "DecideRuleSequence",
        rules=[
            bean("MatchesFilePatternDecideRule", usePreset="VIDEO", decision="REJECT"),
            bean("MatchesListRegexDecideRule", decision="REJECT", listLogicalOr="false", regexList=[".*x.*", ".*y"]),
        ],
    )
    result = Result(
        cxml(
            scope(
                domains,
                inner,
                bean("MatchesRegexDecideRule", regex=r"http://c\.org/\p{Digit}+"),
                bean("MatchesRegexDecideRule", regex=".*", decision="REJECT", enabled="false"),
                bean("HopsPathMatchesRegexDecideRule", regex="L{3,}", decision="REJECT"),
            ),
            bean("Preselector", blockByRegex=".*/cart"),
        )
    )
    assert all(result.accepts("http://m.a.example/", "http://b.org/x", "http://c.org/12"))
    refused = ("http://b.org/a.MOV", "http://b.org/xy", "http://c.org/12a", "http://b.org/cart", "http://d.org/")
    assert not any(result.accepts(*refused) + result.accepts("http://b.org/", hops="LLL"))
    assert result.left_out == ""


def test_a_rule_that_would_widen_without_a_bad_pattern_is_left_out_whole():
    rule = bean("NotMatchesListRegexDecideRule", decision="REJECT", regexList=["a", "[a-z&&[^b]]"])
    result = Result(cxml(scope(rule)))
    assert result.rules == [{"use": "reject_all"}]
    assert "[a-z&&[^b]]" in result.left_out


@pytest.mark.parametrize(
    ("java", "yes", "no"),
    [
        (r"a(?i)b|c", ["aB", "C"], ["Ab"]),
        (r"(a(?i)b)c", ["aBc"], ["aBC"]),
        (r"\Q.*\E[\p{Upper}|(]\P{Digit}", [".*|x", ".*Ax"], ["abAx", ".*A1"]),
        (r"(?<twice>.)\k<twice>(?<!b)\z", ["aa"], ["ab", "bb"]),
        (r"[\w-.]+[\p{Blank}-z]", ["a-b.c-", "az"], ["a/-", "ab"]),
        (r"\p{L}\pN\h[\h\p{Lu}]", ["a1 B", "a1\t "], ["11 B", "a1 b"]),
    ],
)
def test_java_patterns(java, yes, no):
    assert [text for text in yes + no if re.fullmatch(python_pattern(java), text)] == yes


def test_sheets_become_overrides_with_the_longer_prefix_last():
    def bound(sheet, *prefixes):
        return bean("SurtPrefixesSheetAssociation", surtPrefixes=list(prefixes), targetSheetNames=[sheet])

    slow = {"disposition.minDelayMs": 9000, "fetchHttp.timeoutSeconds": 5, "frontier.queueTotalBudget": 100}
    result = Result(
        cxml(
            bean("Sheet", "slow", map=slow),
            bean("Sheet", "ours", map={"disposition.minDelayMs": 0, "metadata.robotsPolicyName": "ignore"}),
            bean("Sheet", "stop", map={"disposition.forceRetire": "true"}),
            bound("ours", "http://(org,b,www,)/", "http://(org,c,)/only/"),
            bound("slow", "http://(org,b,"),
            bound("stop", "http://(example,a,)/old/"),
            bean("DecideRuledSheetAssociation", "byRule", targetSheetNames=["slow"]),
        )
    )
    sites = [result.order.for_host(host) for host in ("b.org", "www.b.org", "c.org")]
    assert [(each.politeness.min_delay, each.politeness.robots, each.fetch.timeout) for each in sites] == [
        (9, "obey", 5),
        (0, "ignore", 5),
        (3, "obey", 1200),
    ]
    assert result.accepts("http://a.example/new/", "http://a.example/old/") == [True, False]
    for name in ("slow: frontier.queueTotalBudget", "(org,c,)/only/", "subdomains of www.b.org", "byRule"):
        assert name in result.left_out


def test_version_1_with_an_old_scope_elfhash_a_mirror_and_site_settings(tmp_path):
    (site := tmp_path / "settings/example/a").mkdir(parents=True)
    (site / "settings.xml").write_text(
        '<crawl-settings><meta/><controller><object name="frontier"><integer name="min-delay-ms">7000</integer>'
        '</object></controller><object name="robots"><string name="type">ignore</string></object></crawl-settings>'
    )
    result = order(
        '<newObject name="scope" class="org.archive.crawler.scope.BroadScope">',
        r'<string name="seedsfile">D:\jobs\seeds.txt</string><integer name="max-link-hops">1</integer></newObject>',
        '<newObject name="robots" class="RobotsHonoringPolicy"/><newObject name="frontier" class="BdbFrontier">',
        '<string name="queue-assignment-policy">my.ElfHashPolicy</string>',
        '<integer name="total-bandwidth-usage-KB-sec">2</integer></newObject>',
        '<map name="write-processors"><newObject name="Mirror" class="MirrorWriterProcessor"/></map>',
        '<map name="post-processors"><newObject name="Scheduler" class="my.SchedulerForShops"/></map>',
        folder=tmp_path,
    )
    assert (result.order.frontier.queue_policy.use, result.order.politeness.max_bandwidth) == ("elfhash", 2048)
    assert result.accepts("http://z.org/") + result.accepts("http://z.org/", hops="LL") == [True, False]
    assert (result.processors["mirror"], result.processors["warc"]) == ({}, None)
    rest = result.order.for_host("www.a.example").politeness
    assert (rest.min_delay, rest.robots) == (7, "ignore")
    assert result.imported.left_out == [
        "job.xml:1: Scheduler (SchedulerForShops): there is no equivalent",
        "job.xml: no WARC writer is switched on and in the chain, so no archive is written",
    ]


def test_queue_policies_and_quotas_of_version_3():
    alone = Result(cxml(bean("ELFHashQueueAssignmentPolicy", "mine"), bean("QuotaEnforcer", hostMaxAllKb=2)))
    assert (alone.order.frontier.queue_policy.use, alone.order.limits.max_bytes_per_host) == ("elfhash", 2048)
    inner = Result(cxml(bean("FrontierPreparer", queueAssignmentPolicy=bean("IPQueueAssignmentPolicy"))))
    assert inner.order.frontier.queue_policy.use == "ip"
    parallel = Result(cxml(overrides("preparer.queueAssignmentPolicy.parallelQueues=3", "frontier.queueTotalBudget=9")))
    assert (parallel.order.frontier.queues_per_host, parallel.order.limits.max_documents_per_host) == (3, 9)
    assert "(BucketQueueAssignmentPolicy)" in Result(cxml(bean("BucketQueueAssignmentPolicy", "q"))).left_out


def test_no_secret_is_copied_and_no_variable_is_chosen_by_the_file():
    items = {"username": "bo", "passwd": "s3cret-2", "answer": "s3cret-3", "lang": "zh", "home": "${HOME}"}
    logins = {
        "a": bean("HttpAuthenticationCredential", domain="a.example:443", login="ann", password="s3cret-1"),
        "b": bean("HtmlFormCredential", domain="b.example", loginUri="http://b.example/in", formItems=items),
    }
    http = bean(
        "FetchHTTP",
        acceptHeaders=["Cookie: s3cret-4", "X-Api-Key: s3cret-5", "X-Leak: ${TOECRAWL_TOKEN}", "DNT: 1"],
        httpProxyHost="proxy.example",
        httpProxyPort=3128,
        httpProxyUser="me@work",
        httpProxyPassword="s3cret-6",
    )
    others = bean("FormLoginProcessor", "login", loginPassword="s3cret-7"), bean("CredentialStore", credentials=logins)
    result = Result(cxml(http, *others, seeds="a.example\nhttp://ann:s3cret-8@c.example/"))
    assert "s3cret" not in result.text
    basic, form = result.order.credentials
    assert (basic.site, basic.user, basic.password) == ("https://a.example", "ann", "${CRAWL_PASSWORD_A_EXAMPLE}")
    assert (form.form, form.user, form.fields) == ("http://b.example/in", "bo", {"lang": "zh", "home": ""})
    headers = {"Cookie": "${CRAWL_HEADER_COOKIE}", "X-Api-Key": "${CRAWL_HEADER_X_API_KEY}", "DNT": "1"}
    assert result.order.fetch.headers == headers
    assert result.order.fetch.proxy == "http://me%40work:${CRAWL_PROXY_PASSWORD_PROXY_EXAMPLE}@proxy.example:3128"
    for name in ("answer", "login (FormLoginProcessor)", "line 2 is skipped", "${TOECRAWL_TOKEN}"):
        assert name in result.left_out


def test_a_login_of_version_1(tmp_path):
    result = order(
        '<newObject name="credential-store" class="CredentialStore"><map name="credentials">',
        '<newObject name="staff" class="Rfc2617Credential"><string name="credential-domain">a.example:81</string>',
        '<string name="login">007</string><string name="password">s3cret</string></newObject></map></newObject>',
        folder=tmp_path,
    )
    assert [(each.site, each.user) for each in result.order.credentials] == [("http://a.example:81", "007")]
    assert ("s3cret" in result.text, result.left_out) == (False, "")


@pytest.mark.parametrize("file", ["stock3/crawler-beans.cxml", "stock1/order.xml"])
def test_an_unknown_property_of_any_bean_is_named_or_its_bean_is(file):
    extra = '<property name="odd{}" value="1"/>' if "cxml" in file else '<string name="odd{}">1</string>'
    names = []

    def with_extra(start):
        names.append(start[2])
        return start[0].replace("/>", ">") + extra.format(len(names)) + (f"</{start[1]}>" if start[3] else "")

    starts = r'<(bean|newObject) (?:(?:id|name)="([^"]+)")?[^>]*?(/?)>'
    result = Result(re.sub(starts, with_extra, (HERE / file).read_text("utf-8")), (HERE / file).parent)
    named = result.left_out + result.text.partition("# Not needed")[2]
    assert len(names) > 25
    for number, name in enumerate(names, 1):
        assert f".odd{number}: " in named or re.search(rf" {name}(,|\n|: | \()", named), name


def test_scripts_and_imports_are_only_named():
    scripted = bean("ScriptedDecideRule", scriptSource=bean("ConfigString", value="boom()"))
    result = Result(cxml(scope(scripted), '<lang:groovy id="g" script-source="x"/>', '<import resource="more.xml"/>'))
    assert result.left_out.count("scripts are never run") == 2
    assert "<import more.xml>" in result.left_out
    assert "boom" not in result.text


def test_text_stays_text():
    hostile = "x'\"\n\u2028\x85processors: [evil.py:Evil] # {a} *b"
    pattern = hostile.replace("[", "").replace("*", "")
    rule = bean("MatchesRegexDecideRule", regex=pattern, comment=hostile)
    odd = '<bean id="a&#10;processes:9" class="b&#10;processes: 9"/>'
    result = Result(cxml(scope(rule), bean("CrawlMetadata", description=hostile, jobName="../" + hostile), odd))
    assert result.rules[1]["patterns"] == [pattern]
    assert (list(result.processors), result.order.processes) == (["robots", "traps"], 1)
    assert all(line.isprintable() for line in result.text.split("\n"))


@pytest.mark.parametrize("named", ["../outside.txt", "{}/outside.txt", "link.txt", "file:{}/outside.txt"])
def test_only_a_trusted_job_reads_outside_its_folder(named, tmp_path):
    (folder := tmp_path / "job").mkdir()
    (tmp_path / "outside.txt").write_text("hidden.example")
    (folder / "link.txt").symlink_to(tmp_path / "outside.txt")
    text = cxml(seeds=bean("ConfigFile", path=named.format(tmp_path)))
    result = Result(text, folder, known_as="files/")
    assert (result.order.seeds, result.order.seeds_file.parent) == ([], Path("files"))
    assert "was not found" in result.left_out
    assert Result(text, folder, is_trusted=True).order.seeds == ["http://hidden.example/"]


def test_a_long_list_stays_in_its_file(tmp_path):
    result = order(seeds="".join(f"http://site{n}.example/\n" for n in range(9000)), folder=tmp_path)
    assert (result.order.seeds, result.order.seeds_file) == ([], tmp_path.resolve() / "seeds.txt")
    assert result.accepts("http://site8999.example/a", "http://other.example/") == [True, False]
    assert (
        "+ lines"
        in Result(cxml(scope(bean("OnHostsDecideRule")), seeds=bean("ConfigFile", path="seeds.txt")), tmp_path).left_out
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_a_file_as_people_save_it(encoding):
    saved = ("\n" + ORDER).replace("\n", "\r\n").encode(encoding)
    assert Result(saved, HERE / "stock1").text == Result("\n" + ORDER, HERE / "stock1").text


FORKS = [bean("DecideRuleSequence", f"s{n}", rules=[f'<ref bean="s{n + 1}"/>'] * 2) for n in range(25)]
GROWING = bean("PropertyPlaceholderConfigurer", properties="a=" + "${a}" * 50)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE beans [\n<!ENTITY a "b">]><beans x="&a;"/>', "job.xml:2: XML entities are never expanded"),
        ('<!DOCTYPE beans [<!ENTITY a SYSTEM "seeds.txt">]><beans>&a;</beans>', "entities are never expanded"),
        ('<!DOCTYPE beans SYSTEM "beans.dtd"><beans x="&a;"/>', "undefined entity"),
        ("<beans>" + "<list>" * 100, "nested deeper than 60"),
        ("<beans>" + "<a/>" * 50_000, "more than 50,000 elements"),
        (" " * 4_000_001, "larger than 4,000,000 bytes"),
        (cxml(scope('<ref bean="s0"/>'), *FORKS), "too large once its references"),
        (cxml(GROWING, seeds="${a}"), "too large once its references"),
        ("<html/>", "not a Heritrix job"),
        (cxml(seeds="# none"), "the job has no valid seed"),
        (cxml(overrides("", "frontier.maxRetries=many")), "job.xml:4: frontier.maxRetries must be a number"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_files_are_refused(text, message):
    with pytest.raises(JobError, match=message):
        Result(text)


def test_a_value_that_has_a_remark_is_still_the_jobs_own():
    metadata = bean("CrawlMetadata", "metadata", robotsPolicyName="robotsTxtOnly")
    fetcher = bean("FetchHTTP", "fetchHttp", sslTrustLevel="LOOSE", timeoutSeconds="${unknown}")
    result = Result(cxml(metadata, fetcher))
    assert result.order.politeness.robots == "obey_robots_txt"
    assert re.search(r"verify_certificates: true +# fetchHttp.sslTrustLevel", result.text)
    assert re.search(r" timeout: 1200 +# Heritrix's default", result.text)
    assert "robots" not in result.left_out


def test_a_stock_contact_that_was_never_filled_in_is_no_contact():
    result = Result(cxml(bean("CrawlMetadata", "metadata", operatorContactUrl="ENTER_AN_HTTP(S)_URL_WITH_INFO")))
    assert (result.order.contact, result.order.fetch.user_agent) == (None, None)
    assert "never filled in" in result.left_out


def test_the_disk_monitor_has_its_default():
    assert Result(cxml(bean("DiskSpaceMonitor"))).order.limits.min_free_disk == 8192 << 20


@pytest.mark.parametrize("member", ["%{WRITER_PLACEHOLDER}", '<ref bean="${writer}"/>'])
def test_a_placeholder_for_the_writer_keeps_the_archive(member):
    chain = f'<bean class="DispositionChain"><property name="processors"><list>{member}</list></property></bean>'
    result = Result(cxml(bean("WARCWriterProcessor", "warcWriter", prefix="LIB"), chain))
    assert result.processors["warc"]["prefix"] == "LIB"
    assert re.search("WRITER_PLACEHOLDER|writer}", result.left_out)


def test_a_job_without_an_archive_says_so():
    result = Result(cxml(bean("WARCWriterProcessor", "warcWriter", enabled="false")))
    assert result.processors["warc"] is None
    assert "no archive is written" in result.left_out


@pytest.mark.parametrize(
    ("kind", "accepted"),
    [
        ("LibrarySurtPrefixedDecideRule", [True, False, False]),
        ("OnLibraryDomainsDecideRule", [True, True, False]),
        ("ScopePlusOneDecideRule", [True, True, False]),
    ],
)
def test_a_subclass_of_the_prefix_rule_is_read_as_the_nearest_one(kind, accepted):
    result = Result(cxml(scope(bean(kind))))
    assert result.accepts("http://a.example/x", "http://sub.a.example/", "http://b.example/") == accepted
    assert "its own code is not run" in result.left_out


def test_nested_exclusions_are_carried_over(tmp_path):
    def either(name, *filters):
        return f'<newObject name="{name}" class="OrFilter"><map name="filters">{"".join(filters)}</map></newObject>'

    def matching(word):
        return f'<newObject name="{word}" class="URIRegExpFilter"><string name="regexp">.*{word}</string></newObject>'

    filters = either("exclude-filter", matching("print"), either("traps", either("inner", matching("calendar"))))
    result = order(f'<newObject name="scope" class="DomainScope">{filters}</newObject>', folder=tmp_path)
    assert result.accepts(*(f"http://a.example/{word}" for word in ("print", "calendar", "news"))) == [0, 0, 1]
    assert result.left_out == ""


def test_a_job_in_groovy_is_refused_as_such():
    with pytest.raises(JobError, match="a job in Groovy is a program"):
        Result("/* A crawl */\nimport org.archive.modules.*\nbeans {\n}\n")
