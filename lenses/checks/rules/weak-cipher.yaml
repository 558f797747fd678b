lens: security
severity: medium
title: Broken cipher or ECB mode used for encryption
evidence: >-
  `{code}` uses a weak algorithm or mode, which lets an attacker recover or alter the plaintext. Use authenticated
  encryption such as AES-GCM.
ruff: [S304, S305]
matchers:
  - languages: [javascript]
    needs: createCipher
    rule:
      kind: call_expression
      regex: '^(\w+\.)?createCipher(\(|iv\(\s*.(des|rc[24]|[\w-]+-ecb))'
      has: {field: function, regex: 'createCipher(iv)?$'}
  - languages: [go]
    needs: '(des|rc4)\.NewCipher'
    rule: {kind: call_expression, has: {field: function, regex: '^(des|rc4)\.NewCipher$'}}
  - languages: [java]
    needs: 'Cipher\.getInstance'
    rule: {kind: method_invocation, regex: '^Cipher\.getInstance\("((DES|RC[24])(/[\w/]*)?|AES|AES/ECB/\w*)"\)$'}
