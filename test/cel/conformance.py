"""Runs CEL's conformance suite: conformance.py EVALUATOR CASES DOCS.

A case is left out only by a rule in `is_foreign`, and may fail only by a rule in
`explain`. The table of counts must be the one in DOCS, so a rule cannot quietly grow.
"""

import json
import re
import subprocess
import sys
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

CORE = {"basic", "comparisons", "conversions", "fields", "fp_math", "integer_math", "lists",
        "logic", "macros", "namespace", "parse", "plumbing", "string", "timestamps"}
EXTENSIONS = {"bindings_ext", "encoders_ext", "macros2", "math_ext", "string_ext"}
PROTOBUF = {"dynamic", "enums", "proto2", "proto2_ext", "proto3", "wrappers"}
NOT_OFFERED = {"block_ext", "optionals", "type_deductions"}

PASSED = "Passes"
FOREIGN = "Left out: needs protobuf, uint or bytes"

STRING = re.compile(r"""[rR](?:'''.*?'''|\"\"\".*?\"\"\"|'.*?'|".*?")"""
                    r"""|'''(?:\\.|.)*?'''|\"\"\"(?:\\.|.)*?\"\"\"|'(?:\\.|.)*?'|"(?:\\.|.)*?\"""",
                    re.DOTALL)
TIME_TYPES = re.compile(r"google\.protobuf\.(Timestamp|Duration)\b(?!\{)")


def without_strings(case):
    return STRING.sub("''", case["expr"])


def is_foreign(case):
    """Does it need protobuf, uint or bytes? Timestamps and durations do not count as protobuf."""
    code = TIME_TYPES.sub("", without_strings(case))
    values = TIME_TYPES.sub("", json.dumps([case.get("value"), case.get("bindings")]))
    return bool(re.search(r"\b(0x[\da-fA-F]+|\d+)[uU]\b|\b(uint|bytes)\b|\b[bB][rR]?''", code)
                or re.search(r"google\.protobuf|TestAllTypes", code)
                or re.search(r'"(uint64|bytes|enum)Value"|googleapis\.com/\w', values)
                or case["file"] == "namespace" and "container" in case)  # a protobuf package


def literal(value):
    """A value of the suite's, in CEL."""
    (kind, content), = value.items()
    if kind == "listValue":
        return "[" + ", ".join(map(literal, content.get("values", []))) + "]"
    if kind == "mapValue":
        return "{" + ", ".join(f"{literal(entry['key'])}: {literal(entry['value'])}"
                               for entry in content.get("entries", [])) + "}"
    if kind == "objectValue":
        return f"{content['@type'].rsplit('.', 1)[1].lower()}('{content['value']}')"
    if kind in ("int64Value", "doubleValue"):
        return f"double('{content}')"
    return json.dumps(None if kind == "nullValue" else content, ensure_ascii=False)


def source(case):
    """The expression inside its variables. "a.b" is a field of a; the longest name wins."""
    text = case["expr"]
    variables = {}
    for name in sorted(case.get("bindings", {}).keys() - {"true", "false", "null"}, key=len):
        root, *fields = name.split(".")
        variables[root] = literal(case["bindings"][name]["value"])
        for field in reversed(fields):
            variables[root] = f"{{'{field}': {variables[root]}}}"
    for name, value in variables.items():
        text = f"cel.bind({name}, {value}, {text}\n)"
    return text


def key_text(key):
    (content,) = key.values()
    return json.dumps(content) if isinstance(content, bool) else content


def equal(expected, actual):
    (kind, content), = expected.items()
    if kind == "listValue":
        items = content.get("values", [])
        return (isinstance(actual, list) and len(items) == len(actual)
                and all(map(equal, items, actual)))
    if kind == "mapValue":
        members = {key_text(entry["key"]): entry["value"] for entry in content.get("entries", [])}
        return (isinstance(actual, dict) and members.keys() == actual.keys()
                and all(equal(members[key], actual[key]) for key in members))
    if kind == "int64Value":
        return isinstance(actual, Decimal) and actual == Decimal(content)
    if kind == "doubleValue":
        return isinstance(actual, Decimal) and float(actual) == float(content)
    content = None if kind == "nullValue" else content
    return type(actual) is type(content) and actual == content


def passes(case, outcome):
    if "evalError" in case:
        return "error" in outcome
    return "value" in outcome and equal(case.get("value", {"boolValue": True}), outcome["value"])


def is_beyond_int64(value):
    """The two ends count: as doubles they are refused too."""
    return isinstance(value, Decimal) and not -2**63 < value < 2**63 - 1


def has_inexact_double(code):
    """Is a whole number that no double equals used along with doubles?"""
    return (re.search(r"\d\.0\b|double\(", code)
            and any(float(digits) != int(digits) for digits in re.findall(r"\d{16,}", code)))


def explain(case, outcome):
    """The stated difference from CEL that makes this case fail, or None."""
    code = without_strings(case)
    error = outcome.get("error", "")
    expected_error = json.dumps(case.get("evalError"))
    value = outcome.get("value")

    if (re.search(r"/ ?0\.0\b", code) and error.endswith("division by zero")
            or re.search(r'cannot convert "(NaN|-?Infinity)"', error)):
        return "One number type: no NaN or infinity"
    if re.search("overflow|range", expected_error) and is_beyond_int64(value):
        return "One number type: no overflow at 64 bits"
    if "value" in case and "value" in outcome and has_inexact_double(code):
        return "One number type: no rounding to a binary double"
    if (code == "type(0.0) != type(0)"
            or "overload" in expected_error and isinstance(value, Decimal)
            and re.fullmatch(r"\d+\.\d+ % \d+\.\d+|math\.\w+\(dyn\(\d+\)\)", code)):
        return "One number type: int and double are not told apart"
    if "\0" in case.get("value", {}).get("stringValue", "") and "cannot hold NUL" in error:
        return "A string cannot hold NUL"
    return None


def evaluate(evaluator, cases):
    requests = "".join(json.dumps({"expr": source(case), "unchecked": "disableCheck" in case})
                       + "\n" for case in cases)
    replies = subprocess.run([evaluator], input=requests.encode(), stdout=subprocess.PIPE,
                             check=True).stdout.splitlines()
    assert len(replies) == len(cases)
    return [json.loads(reply, parse_int=Decimal, parse_float=Decimal) for reply in replies]


def judge(case, outcome):
    if passes(case, outcome):
        return PASSED
    verdict = explain(case, outcome)
    if verdict is None:
        print(f"FAILED {case['file']}/{case['section']}/{case['name']}: {case['expr']}\n"
              f"  expected {case.get('evalError') or case.get('value', True)}\n  got {outcome}")
    return verdict or "FAILED"


def main(evaluator, cases_path, docs_path):
    everything = json.loads(Path(cases_path).read_bytes())
    assert {case["file"] for case in everything} == CORE | EXTENSIONS | PROTOBUF | NOT_OFFERED
    cases = [case for case in everything if case["file"] in CORE | EXTENSIONS]
    chosen = [case for case in cases if not is_foreign(case)]
    verdicts = [(case, judge(case, outcome))
                for case, outcome in zip(chosen, evaluate(evaluator, chosen))]
    verdicts += [(case, FOREIGN) for case in cases if is_foreign(case)]

    counts = defaultdict(Counter)
    for case, verdict in verdicts:
        counts[verdict][case["file"] in CORE] += 1
    rows = [f"| {verdict} | {count[True]} | {count[False]} |" for verdict, count in counts.items()]
    print("| Outcome | Core | Extensions |", *rows, sep="\n")
    if "FAILED" in counts:
        sys.exit("some cases fail that no stated difference explains")
    if not set(rows) <= set(Path(docs_path).read_text(encoding="utf-8").splitlines()):
        sys.exit(f"{docs_path} has other counts")


if __name__ == "__main__":
    main(*sys.argv[1:])
