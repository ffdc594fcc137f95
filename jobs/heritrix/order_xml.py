"""Reads order.xml of Heritrix 1, and the settings of single sites beside it, as the beans of Heritrix 3."""

from itertools import islice
from pathlib import Path

from toecrawl.jobs.heritrix.beans import Bean, HeritrixJob, Opaque, Value
from toecrawl.jobs.heritrix.xml_tree import MAX_BYTES, XmlElement, read_xml

_OBJECTS = ("newObject", "object", "controller")
_CHAINS = {
    "pre-fetch-processors": "DispositionChain",
    "fetch-processors": "DispositionChain",
    "extract-processors": "FetchChain",
    "write-processors": "DispositionChain",
    "post-processors": "DispositionChain",
}


def read_order(root: XmlElement, job: HeritrixJob) -> None:
    metadata = job.add("meta", "CrawlMetadata", root.place)
    controller = job.add("controller", "CrawlController", root.place)
    for section in root.children:
        if section.tag not in ("meta", "controller"):
            job.remarks.append(f"{section.place}: <{section.tag}>: it is no part of an order")
            continue
        for child in section.children:
            name = child.get("name") or child.tag
            if section.tag == "meta":
                metadata.put(child.tag, child.text, child.place)
            elif name == "http-headers":
                job.by_id[name] = metadata
                _fill(job, metadata, child)
            elif name in _CHAINS:
                chain = job.add(name, _CHAINS[name], child.place)
                chain.put("processors", _value(job, child, None), child.place)
            elif child.tag in _OBJECTS or name in ("uri-canonicalization-rules", "loggers"):
                _value(job, child, None)
            else:
                controller.put(name, _value(job, child, controller), child.place)
    job.by_id["controller"] = controller
    if job.folder.path:
        named = Path((controller.text("settings-directory") or "settings").replace("\\", "/")).name
        _read_sites(job, job.folder.path / (named if named.strip(".") else "settings")[:100])


def _fill(job: HeritrixJob, bean: Bean, element: XmlElement) -> None:
    for child in element.children:
        bean.put(child.get("name") or child.tag, _value(job, child, bean), child.place)


def _value(job: HeritrixJob, element: XmlElement, owner: Bean | None) -> Value:
    if element.tag in _OBJECTS:
        bean = job.add(element.get("name") or element.tag, element.get("class") or "", element.place, owner)
        job.by_id.setdefault(bean.name, bean)
        _fill(job, bean, element)
        return bean
    if element.tag == "map":
        return {child.get("name") or child.place: _value(job, child, owner) for child in element.children}
    if element.tag.endswith("List"):
        return [child.text for child in element.children]
    return Opaque(f"<{element.tag}> is unknown") if element.children else element.text


def _read_sites(job: HeritrixJob, settings: Path) -> None:
    """Makes a sheet of each site's file: `settings/org/example/settings.xml` is for example.org and its subdomains."""
    for path in sorted(islice(settings.rglob("settings.xml"), 100_000)) if job.folder.holds(settings) else ():
        if not (path.is_file() and job.folder.holds(path)):
            continue
        job.spend(1 + path.stat().st_size // 100)
        name = path.relative_to(settings.parent).as_posix()
        with path.open("rb") as file:
            root = read_xml(file.read(MAX_BYTES + 1), name)
        sheet = job.by_id[name] = job.add(name, "Sheet", root.place)
        entries: dict[str, Value] = {}
        _flatten(root, "controller", entries)
        sheet.put("map", entries, root.place)
        labels = path.relative_to(settings).parts[:-1]
        surt = ".".join(reversed(labels)) + ")" if "".join(labels).isdecimal() else ",".join([*labels, ""])
        binding = job.add(name, "SurtPrefixesSheetAssociation", root.place)
        binding.put("surtPrefixes", [f"http://({surt}"], root.place)
        binding.put("targetSheetNames", [name], root.place)


def _flatten(element: XmlElement, owner: str, entries: dict[str, Value]) -> None:
    for child in element.children:
        name = child.get("name") or child.tag
        if child.tag.endswith("List"):
            entries[f"{owner}.{name}"] = [item.text for item in child.children]
        elif child.tag in ("newObject", "refinements"):
            entries[f"{owner}.{name}"] = Opaque("it cannot differ by site")
        elif child.tag in (*_OBJECTS, "map"):
            _flatten(child, name, entries)
        elif child.tag != "meta":
            entries[f"{owner}.{name}"] = child.text
