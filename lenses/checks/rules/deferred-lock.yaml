lens: reliability
severity: high
title: Deadlock from deferring Lock instead of Unlock
evidence: '`{code}` locks the mutex again on return while it is still held, so the goroutine blocks for ever.'
matchers:
  - languages: [go]
    needs: 'defer .*Lock\(\)'
    rule:
      kind: defer_statement
      regex: '^defer [\w.]+\.R?Lock\(\)$'
      follows: {regex: '^[\w.]+\.R?Lock\(\)$', stopBy: {not: {regex: '^[\s;]*$'}}}
