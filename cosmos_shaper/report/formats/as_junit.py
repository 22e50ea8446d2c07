"""JUnit XML: an error is a failed test, a waived finding a skipped one, and the rest pass with their message."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cosmos_shaper.analysis.result import Result
from cosmos_shaper.report.build.lead import in_one_line
from cosmos_shaper.report.visible import visible


def render_junit(result: Result) -> str:
    failures = sum(finding.severity == "error" for finding in result.findings)
    counts = {"tests": str(1 + len(result.findings) + len(result.waived)), "failures": str(failures), "errors": "0"}
    root = Element("testsuites", {"name": "cosmos-shaper", **counts})
    suite = SubElement(root, "testsuite", {"name": f"cosmos-shaper {result.command}", **counts})
    suite.attrib |= {"skipped": str(len(result.waived)), "time": "0"}
    summary = SubElement(suite, "testcase", classname="cosmos-shaper", name="the input was read")
    SubElement(summary, "system-out").text = "\n".join(map(visible, [in_one_line(result), *result.notes]))
    seen: Counter[tuple[str, str]] = Counter()
    for finding, reason in [*((finding, None) for finding in result.findings), *result.waived]:
        name = visible(" ".join(finding.nodes[:2] or finding.groups) or "DAG")
        seen[finding.code, name] += 1  # GitLab shows only the first test of a name
        number = seen[finding.code, name]
        case = SubElement(suite, "testcase", classname=finding.code, name=f"{name} ({number})" if number > 1 else name)
        message = visible(finding.message)
        if reason is not None:
            SubElement(case, "skipped", message=visible(reason))
        elif finding.severity == "error":
            place = f"{visible(finding.file)}\n" if finding.file else ""
            SubElement(case, "failure", type=finding.code, message=message).text = place + message
        else:
            SubElement(case, "system-out").text = f"{finding.severity}: {message}"
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'
