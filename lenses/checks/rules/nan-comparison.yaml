lens: reliability
severity: medium
title: Comparison with NaN always gives the same answer
evidence: NaN is not equal to anything, itself included, so `{code}` never detects it. Use isNaN.
matchers:
  - languages: [javascript, go, java]
    needs: NaN
    rule:
      kind: binary_expression
      all:
        - has: {field: operator, regex: '^[!=]==?$'}
        - has: {regex: '^((Number|Double|Float)\.)?NaN$|^math\.NaN\(\)$'}
