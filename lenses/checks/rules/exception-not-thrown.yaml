lens: reliability
severity: medium
title: Error is created but never raised or returned
evidence: '`{code}` builds the error and discards it, so execution continues as if nothing had failed.'
matchers:
  - languages: [python]
    needs: '(?m)^[ \t]*[A-Z]\w*(Error|Exception)\(|^[ \t]*Exception\('
    whole: true
    rule:
      kind: call
      inside: {kind: expression_statement}
      has: {field: function, regex: '^([A-Z]\w*Error|([A-Z]\w*)?Exception)$'}
  - languages: [javascript]
    needs: '(?m)^[ \t]*new \w*Error\('
    rule:
      kind: new_expression
      inside: {kind: expression_statement, inside: {kind: statement_block}}
      has: {field: constructor, regex: 'Error$'}
  - languages: [java]
    needs: '(?m)^[ \t]*new \w*Exception\('
    rule:
      kind: object_creation_expression
      inside: {kind: expression_statement, inside: {kind: block}}
      has: {field: type, regex: 'Exception$'}
  - languages: [go]
    needs: '(?m)^[ \t]*(fmt\.Errorf|errors\.New)\(.*\)$'
    whole: true
    rule:
      kind: call_expression
      inside: {kind: expression_statement}
      has: {field: function, regex: '^(fmt\.Errorf|errors\.New)$'}
