lens: reliability
severity: medium
title: Result of a string operation is discarded
evidence: '`{code}` returns a new string and leaves the original unchanged, so the call has no effect. Assign the result.'
matchers:
  - languages: [go]
    needs: '(?m)^[ \t]*strings\.'
    whole: true
    rule:
      kind: call_expression
      inside: {kind: expression_statement}
      has: {field: function, regex: '^strings\.(Trim(Space|Prefix|Suffix|Left|Right)?|Replace(All)?|To(Lower|Upper))$'}
  - languages: [javascript]
    needs: '(?m)^[ \t]*[\w.]+\.(trim|to(Lower|Upper)Case)\(\)'
    whole: true
    rule: {kind: call_expression, inside: {kind: expression_statement}, regex: &pure '^\w+\.(trim|to(Lower|Upper)Case)\(\)$'}
  - languages: [java]
    needs: '(?m)^[ \t]*[\w.]+\.(trim|to(Lower|Upper)Case)\(\);'
    whole: true
    rule: {kind: method_invocation, inside: {kind: expression_statement}, regex: *pure}
