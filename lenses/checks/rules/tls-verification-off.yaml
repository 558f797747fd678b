lens: security
severity: high
title: TLS certificate verification is disabled
evidence: >-
  `{code}` accepts any certificate, so a man-in-the-middle attacker can read and alter the connection. Keep
  verification on, and trust a private authority by its certificate.
ruff: [S501, S323]
# Under a condition, it is usually an option that the user asked for.
matchers:
  - languages: [javascript]
    needs: rejectUnauthorized
    rule:
      kind: pair
      regex: '^.?rejectUnauthorized.?\s*:\s*false$'
      not: {inside: {any: [{kind: if_statement}, {kind: ternary_expression}], stopBy: end}}
  - languages: [go]
    needs: InsecureSkipVerify
    rule:
      any: [{kind: keyed_element}, {kind: assignment_statement}]
      regex: '^[\w.]*InsecureSkipVerify\s*[:=]\s*true$'
      not: {inside: {any: [{kind: if_statement}, {kind: expression_case}], stopBy: end}}
  - languages: [java]
    needs: 'NoopHostnameVerifier|ALLOW_ALL_HOSTNAME|InsecureTrustManager'
    rule:
      any: [{kind: field_access}, {kind: object_creation_expression}]
      regex: '^(new NoopHostnameVerifier\(\)|(NoopHostnameVerifier|InsecureTrustManagerFactory)\.INSTANCE|\w+\.ALLOW_ALL_HOSTNAME_VERIFIER)$'
      not: {inside: {kind: if_statement, stopBy: end}}
