lens: security
severity: high
title: Command injection through a variable passed to a shell
evidence: >-
  The command is run by a shell (`{code}`) and includes {value}, so shell metacharacters in that input run arbitrary
  commands. Pass the program and its arguments as a list, without a shell.
matchers:
  - languages: [python]
    needs: 'shell\s*='
    when: variable
    rule:
      kind: call
      all:
        - has: {field: function, regex: '(^|\.)(run|call|check_call|check_output|Popen)$'}
        - has:
            field: arguments
            all:
              - has: {kind: keyword_argument, regex: '^shell\s*=\s*(True|1)$', pattern: $AT}
              - any:
                  - has: {kind: keyword_argument, regex: '^args\s*=', has: {field: value, pattern: $VALUE}}
                  - &first {has: {nthChild: {position: 1, ofRule: {not: {regex: '^(#|//|/\*)'}}}, pattern: $VALUE}}
  - languages: [python]
    needs: 'system|popen|output|subprocess_shell'
    when: variable
    rule:
      kind: call
      all:
        - has:
            field: function
            regex: '^(os\.(system|popen)|(subprocess\.)?get(status)?output|(asyncio\.)?create_subprocess_shell)$'
        - has: {field: arguments, <<: *first}
  - languages: [python]
    needs: '(system|popen)\('
    imports: 'from os import .*\b(system|popen)\b'
    when: variable
    rule:
      kind: call
      all: [{has: {field: function, regex: '^(system|popen)$'}}, {has: {field: arguments, <<: *first}}]
  - languages: [javascript]
    needs: 'exec(Sync)?\('
    when: variable
    rule:
      kind: call_expression
      all:
        - has:
            field: function
            regex: '(^|\.)execSync$|^(child_?[pP]rocess|cp|shell|shelljs|require\(.(node:)?child_process.\))\.exec$'
        - has: {field: arguments, <<: *first}
  - languages: [javascript]
    needs: '[eE]xec\w*\('
    imports: '\bexec\b[^;]{0,200}child_process|child_process.\)\.exec\b|promisify\(\w+\.exec\)'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '^(exec|execAsync|asyncExec|execPromise|(util\.)?promisify\(exec\))$'}
        - has: {field: arguments, <<: *first}
  - languages: [javascript]
    needs: 'shell\s*:'
    when: variable
    rule:
      kind: call_expression
      all:
        - has: {field: function, regex: '(^|\.)(spawn|execFile|execa)(Sync)?$'}
        - has:
            field: arguments
            all:
              - has: {kind: object, has: {kind: pair, regex: '^shell\s*:\s*true$', pattern: $AT}}
              - any:
                  - all: [*first, {has: {nthChild: 2, not: {kind: object}, pattern: $MORE}}]
                  - *first
  - languages: [java]
    needs: '\.exec\('
    when: variable
    rule:
      kind: method_invocation
      all:
        - has: {field: name, regex: '^exec$'}
        - has: {field: object, regex: '(getRuntime\(\)|^runtime|^rt)$'}
        - has: {field: arguments, <<: *first}
  # sh -c COMMAND, in any list of arguments
  - languages: [python, javascript, go, java]
    needs: '["''][-/](l?c|C|Command)["'']'
    when: variable
    rule:
      kind: STRING
      regex: '^.[-/](l?c|C|Command).$'
      precedes: {not: {regex: '^[,)\]}]$'}, pattern: $VALUE, stopBy: &comma {not: {regex: '^,$'}}}
      any:
        - follows: &shell {regex: '^.([\w/]*/)?((ba|z|da|k)?sh|cmd|powershell|pwsh)(\.exe)?.$', stopBy: *comma}
        - inside: {regex: '^\[', follows: *shell}
