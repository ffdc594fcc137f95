"""Reads crawler-beans.cxml, the Spring XML of Heritrix 3, without making any of its objects."""

import re
from dataclasses import replace

from toecrawl.jobs.heritrix.beans import PLACEHOLDER, Bean, HeritrixJob, Opaque, Value
from toecrawl.jobs.heritrix.configurers import apply_configurers, assign
from toecrawl.jobs.heritrix.xml_tree import XmlElement

_LISTS = ("list", "set", "array")
_MAPS = ("map", "props", "properties")
_CONFIGURERS = {
    "property-placeholder": "PropertyPlaceholderConfigurer",
    "property-override": "PropertyOverrideConfigurer",
}
_SCRIPTS = ("groovy", "bsh", "jruby", "std")
_SAY_NOTHING = ("description", "annotation-config", "meta", "qualifier")


def read_spring(root: XmlElement, job: HeritrixJob) -> None:
    _SpringReader(job).read(root)
    for bean in job.beans:
        job.spend_on(bean)
    apply_configurers(job)


def _ids(element: XmlElement) -> list[str]:
    return re.findall(r"[^\s,;]+", f"{element.get('id') or ''} {element.get('name') or ''}")


def _parts(element: XmlElement) -> list[XmlElement]:
    return [child for child in element.children if child.tag not in _SAY_NOTHING]


class _SpringReader:
    def __init__(self, job: HeritrixJob) -> None:
        self._job = job
        self._collections: dict[str, tuple[Bean, Value]] = {}
        self._parents: dict[Bean, str] = {}
        self._deep: list[tuple[Bean, str, Value, str]] = []

    def read(self, root: XmlElement) -> None:
        job, elements = self._job, _parts(root)
        # All are named before any is filled, since a reference may come before its bean.
        declared = [(self._declare(each), each) for each in elements if each.tag in ("bean", *_CONFIGURERS, *_SCRIPTS)]
        for element in elements:
            if element.tag == "alias" and (bean := job.by_id.get(element.get("name") or "")):
                job.by_id[element.get("alias") or ""] = bean
            elif element.tag in _LISTS + _MAPS and (name := element.get("id")):
                holder = job.add(name, element.tag, element.place)
                self._collections[name] = holder, self._value(element, holder, name)
            elif element.tag not in ("bean", *_CONFIGURERS, *_SCRIPTS):
                label = " ".join(filter(None, (element.tag, element.get("id", "resource", "profile", "name"))))
                job.remarks.append(f"{element.place}: <{label}>: it is not read; write its beans into the file itself")
        for bean, element in declared:
            self._fill(bean, element)
        for bean in self._parents:
            self._inherit(bean)
        for bean, path, value, place in self._deep:
            assign(job, bean, path, value, place)

    def _declare(self, element: XmlElement) -> Bean:
        java_class = "ScriptBean" if element.tag in _SCRIPTS else _CONFIGURERS.get(element.tag, element.get("class"))
        names = _ids(element)
        title = names[0] if names else (java_class or "bean").rpartition(".")[2]
        bean = self._job.add(title, java_class or "", element.place)
        bean.is_idle = element.get("abstract") == "true"
        for name in names:
            if earlier := self._job.by_id.get(name):
                earlier.is_idle = True
            self._job.by_id[name] = bean
        return bean

    def _fill(self, bean: Bean, element: XmlElement) -> None:
        if parent := element.get("parent"):
            self._parents[bean] = parent
        for name, text in element.attributes.items():
            if name.startswith(("p:", "c:")) or name in ("location", "factory-method"):
                value = self._referred(text) if name.endswith("-ref") else text
                bean.put(name.removeprefix("p:").removesuffix("-ref"), value, element.place)
        for child in _parts(element):
            name = (child.get("name") if child.tag == "property" else None) or child.tag
            value = self._held(child, bean, f"{bean.name}.{name}")
            if re.search(r"[.\[]", name):
                self._deep.append((bean, name, value, child.place))
            else:
                bean.put(name, value, child.place)

    def _inherit(self, bean: Bean) -> None:
        child, seen = bean, {bean}
        while child in self._parents:
            parent = self._job.by_id.get(self._parents[child])
            if parent is None or parent in seen:
                bean.remark(f"its parent {self._parents[child]} is not in the file")
                return
            self._job.spend(1 + len(parent.properties))
            inherited = {key: replace(each, remarks=[]) for key, each in parent.properties.items()}
            bean.java_class = bean.java_class or parent.java_class
            bean.properties = inherited | bean.properties
            seen.add(parent)
            child = parent

    def _referred(self, name: str) -> Value:
        if name in self._collections:
            holder, value = self._collections[name]
            holder.is_read = True
            return value
        return self._job.by_id.get(name) or Opaque(f"the file has no bean called {name}")

    def _held(self, element: XmlElement, owner: Bean, path: str) -> Value:
        """The value of a property or of a map's entry."""
        if (text := element.get("value")) is not None:
            return text
        if (name := element.get("ref", "value-ref")) is not None:
            return self._referred(name)
        inner = [child for child in _parts(element) if child.tag != "key"]
        return self._value(inner[0], owner, path) if inner else element.text

    def _value(self, element: XmlElement, owner: Bean, path: str) -> Value:
        if element.tag in _LISTS:
            items = [self._value(child, owner, f"{path}[{index}]") for index, child in enumerate(_parts(element))]
            return [*items, *PLACEHOLDER.findall(element.text)]  # a template's, to be replaced by elements
        if element.tag in _MAPS and not element.get("location"):
            return dict(self._entry(child, owner, path) for child in _parts(element))
        if element.tag == "bean":
            bean = self._job.add(element.get("id") or path, element.get("class") or "", element.place, owner)
            self._job.by_id.setdefault(bean.name, bean)
            self._fill(bean, element)
            return bean
        if element.tag == "ref":
            return self._referred(element.get("bean", "local") or "")
        if element.tag == "idref":
            return element.get("bean", "local")
        plain = {"value": element.text, "null": None}
        return plain.get(element.tag, Opaque(f"<{element.tag}> is never evaluated"))

    def _entry(self, entry: XmlElement, owner: Bean, path: str) -> tuple[str, Value]:
        spelt = (value.text for key in entry.children if key.tag == "key" for value in key.children)
        key = (entry.get("key") or next(spelt, "")).strip()
        return key, self._held(entry, owner, f"{path}[{key[:100]}]")
