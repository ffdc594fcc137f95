"""Sheets that are bound to SURT prefixes, as `overrides`."""

from toecrawl.engine.scope.prefixes import written_surts
from toecrawl.engine.web.urls import is_address
from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob
from toecrawl.jobs.heritrix.draft import Commented, Section
from toecrawl.jobs.heritrix.fetching import carry_site_fetching
from toecrawl.jobs.heritrix.roles import Role
from toecrawl.jobs.heritrix.rules import host_in
from toecrawl.jobs.heritrix.settings import carry_site_numbers


class _Sheet:
    def __init__(self, job: HeritrixJob, sheet: Bean) -> None:
        job.spend(len(job.beans) // 100)
        self.name = sheet.name
        self.settings: Section = {}
        self.blocks = False
        sheet.is_read = True
        sheet.take("name")
        for part in _parts(job, sheet):
            carry_site_numbers(part, job.version, self.settings)
            carry_site_fetching(job, part, self.settings)
            self.blocks |= part.role is Role.DISPOSITION and part.flag("forceRetire")
            self.blocks |= part.role is Role.PRESELECTOR and part.flag("blockAll")
            for each in part.properties.values():
                reasons = each.remarks if each.is_read else ["it cannot differ by site"]
                job.remarks += [f"{sheet.place}: {sheet.name}: {part.name}.{each.name}: {reason}" for reason in reasons]


def _parts(job: HeritrixJob, sheet: Bean) -> list[Bean]:
    """A stand-in for each bean that the sheet changes, which holds only those changes."""
    parts: dict[str, Bean] = {}
    entries = sheet.take("map")
    if not entries:
        return []
    if not isinstance(entries.value, dict):
        entries.remark("it is not a map")
        return []
    for key, value in entries.value.items():
        name, _, path = key.partition(".")
        if name not in parts:
            parts[name] = Bean(name, job.by_id[name].java_class if name in job.by_id else "", sheet.place)
        parts[name].put(path, value, sheet.place)
    return list(parts.values())


def carry_sheets(job: HeritrixJob, draft: Section) -> None:
    by_name = {name: bean for bean in job.having(Role.SHEET) for name in (bean.name, bean.text("name"))}
    sheets: dict[Bean, _Sheet] = {}
    bound: list[tuple[str, _Sheet, Bean]] = []
    for binding in job.having(Role.SHEET_BINDING):
        binding.is_read = True
        surts = _surts(binding)
        for name in binding.texts("targetSheetNames"):
            if (bean := by_name.get(name)) is None:
                binding.remark(f"the file has no sheet called {name}", "targetSheetNames")
                continue
            if bean not in sheets:
                sheets[bean] = _Sheet(job, bean)
            job.spend(len(surts) * (10 + len(str(sheets[bean].settings)) // 100))
            bound += [(surt, sheets[bean], binding) for surt in surts]
    for surt, sheet, binding in sorted(bound, key=lambda each: len(each[0])):  # the longer prefix wins
        if sheet.blocks:
            rule = {"use": "surts", "decision": "reject", "surts": [f"http://{surt}"]}
            draft["scope"]["rules"].append(Commented(rule, f"the sheet {sheet.name}"))
        if sheet.settings and (site := _site(surt, sheet, binding)):
            override = Commented({"site": site, **sheet.settings}, f"the sheet {sheet.name}")
            draft.setdefault("overrides", []).append(override)


def _surts(binding: Bean) -> list[str]:
    surts = []
    for text in binding.texts("surtPrefixes"):
        try:
            surts.append(written_surts(text.removeprefix("+"))[0])
        except ValueError as error:
            binding.remark(f"{text}: {error}", "surtPrefixes")
    return surts


def _site(surt: str, sheet: _Sheet, binding: Bean) -> str | None:
    host = host_in(surt)
    authority, closed, path = surt.partition(")")
    if host is None or path.strip("/"):
        binding.remark(f"{sheet.name} at http://{surt}: settings can differ only by site", "surtPrefixes")
        return None
    if ":" in authority or (closed and not is_address(host)):
        binding.remark(f"{sheet.name} now holds for all ports and subdomains of {host}", "surtPrefixes")
    return host
