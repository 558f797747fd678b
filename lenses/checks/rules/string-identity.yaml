lens: reliability
severity: medium
title: String compared by identity instead of equality
evidence: '`{code}` compares references, so it can be false for two strings with equal text. Compare the values.'
ruff: [F632]
matchers:
  - languages: [java]
    needs: '[!=]=\s*"|"\s*[!=]='
    rule: {kind: binary_expression, all: [{has: {field: operator, regex: '^[!=]=$'}}, {has: {kind: string_literal}}]}
