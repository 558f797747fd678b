lens: security
severity: high
title: Code injection through a variable passed to eval
evidence: >-
  `{code}` evaluates {value} as code, so whoever controls that input can execute arbitrary code. Parse it as data, or
  look the action up in a table.
matchers:
  - languages: [python]
    needs: '\b(eval|exec)\('
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '^(eval|exec)$'}
        - has: {field: arguments, has: {nthChild: 1, pattern: $VALUE, not: {regex: '^compile\(|\.read(_text)?\('}}}
        # Code that keeps a namespace to run things in is an interpreter, and means to be.
        - not: {has: {field: arguments, has: {nthChild: 2, not: {kind: dictionary}}}}
  - languages: [javascript]
    needs: '\beval\('
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '^((window|globalThis)\.)?eval$'}
        - has: {field: arguments, has: {nthChild: 1, pattern: $VALUE}}
