// Prints the cases of CEL's conformance suite as one JSON list.
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';

const cases = tests.suites.flatMap((file) =>
  (file.suites ?? []).flatMap((section) =>
    (section.tests ?? []).map((test) => ({ ...test.original, file: file.name, section: section.name }))));

console.log(JSON.stringify(cases));
