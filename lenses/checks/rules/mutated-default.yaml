lens: reliability
severity: medium
title: Mutable default argument is changed and shared between calls
evidence: >-
  The default in `{code}` is created once and the function mutates it, so state leaks from one call into the next.
  Default to None and create it inside.
matchers:
  - languages: [python]
    needs: '\w\s*=\s*(\[\]|\{\}|set\(\))\s*[,)]|\]\s*=\s*(\[\]|\{\})\s*[,)]'
    rule:
      any: [{kind: default_parameter}, {kind: typed_default_parameter}]
      all:
        - has: {field: value, regex: '^(\[\]|\{\}|set\(\))$'}
        - has: {field: name, pattern: $NAME, not: {regex: '^_|cache|memo'}}
        - inside:
            inside:
              kind: function_definition
              all:
                - has:
                    stopBy: end
                    any:
                      - pattern: $NAME.append($$$)
                      - pattern: $NAME.extend($$$)
                      - pattern: $NAME.add($$$)
                      - pattern: $NAME.update($$$)
                      - pattern: $NAME[$KEY] = $ITEM
                - not: {has: {stopBy: end, pattern: $NAME = $OTHER}}
