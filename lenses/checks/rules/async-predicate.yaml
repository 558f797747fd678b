lens: reliability
severity: medium
title: Async callback used as an array predicate is always truthy
evidence: >-
  The callback in `{code}` returns a promise, which is not awaited and counts as true for every element. Await the
  results with Promise.all first.
matchers:
  - languages: [javascript]
    needs: '\(\s*async\b'
    rule:
      kind: call_expression
      not: {inside: {kind: await_expression}}
      all:
        - has: {field: function, has: {field: property, regex: '^(filter|some|every|find|findIndex)$', pattern: $AT}}
        - has: {field: arguments, has: {nthChild: 1, regex: '^async\b'}}
