lens: security
severity: high
title: SQL injection through a query built from a variable
evidence: >-
  The SQL query string is built by interpolating or concatenating {value} without escaping, so crafted input changes
  the statement. Use a parameterized query with bound placeholders, and an allow-list for table and column names.
matchers:
  - languages: [python]
    needs: &sql '(?i:select|insert|update|delete|where|order by|drop table)\b|\b(AND|OR)\b'
    when: sql
    rule:
      pattern: $VALUE
      any:
        - {kind: string, has: {kind: interpolation}}
        - kind: concatenated_string
        - {kind: binary_operator, has: {field: operator, regex: '^[+%]$'}}
        - {kind: call, has: {field: function, regex: '\.format$'}}
  - languages: [javascript]
    needs: *sql
    when: sql
    rule:
      pattern: $VALUE
      any:
        # A tag, as in sql`...`, binds the values itself.
        - {kind: template_string, has: {kind: template_substitution}, not: {inside: {kind: call_expression}}}
        - &sum {kind: binary_expression, has: {field: operator, regex: '^\+$'}}
  - languages: [go]
    needs: *sql
    when: sql
    rule:
      pattern: $VALUE
      any: [*sum, {kind: call_expression, has: {field: function, regex: '^fmt\.Sprintf$'}}]
  - languages: [java]
    needs: *sql
    when: sql
    rule:
      pattern: $VALUE
      any: [*sum, {kind: method_invocation, has: {field: name, regex: '^(format|formatted|concat)$'}}]
