# The rules that only ruff has. Its own message follows the title as evidence. `whole` rules need the whole file,
# and `unless` drops a hit by its message or its line.
unsafe-yaml:
  {ruff: [S506], lens: security, severity: high, title: Unsafe YAML deserialization can execute arbitrary code,
   unless: 'loader `(?!C?(Unsafe)?Loader`)|SafeLoader\b'}
debug-server: {ruff: [S201], lens: security, severity: high, title: Flask debug mode exposes a console that executes code}
obsolete-tls: {ruff: [S502], lens: security, severity: high, title: Obsolete and insecure SSL or TLS protocol version}
short-key: {ruff: [S505], lens: security, severity: medium, title: Cryptographic key is too short to be secure}
temp-file-race: {ruff: [S306], lens: security, severity: medium, title: Insecure temporary file from mktemp allows a race}
hidden-direction:
  {ruff: [PLE2502], lens: security, severity: medium, title: Bidirectional control characters can disguise code}
syntax-error:
  {ruff: [invalid-syntax, F701, F702, F706, F707, PLE0115, PLE0117, PLE0118, PLE1142], whole: true,
   lens: reliability, severity: medium, title: Syntax error stops the module from being imported}
undefined-name:
  {ruff: [F821, F823], whole: true, lens: reliability, severity: medium,
   title: Undefined name raises NameError at runtime, unless: '`(get_ipython|display|unicode|basestring|long|xrange|_)`'}
broken-format:
  {ruff: [F501, F502, F503, F505, F506, F507, F509, F521, F524, F525, PLE1206, PLE1300, PLE1307],
   lens: reliability, severity: medium, title: Format string does not match its arguments and raises an error}
always-true: {ruff: [F631, F634], lens: reliability, severity: medium, title: Condition is a tuple and so is always true}
repeated-key: {ruff: [F601], lens: reliability, severity: low, title: Duplicate dictionary key overwrites the earlier value}
constant-key:
  {ruff: [B035], lens: reliability, severity: medium, title: Dictionary comprehension with a constant key keeps one item}
broken-raise:
  {ruff: [B016, F901], lens: reliability, severity: medium, title: Raising something that is not an exception gives TypeError}
broken-except:
  {ruff: [B025, B029, B030], whole: true, lens: reliability, severity: medium,
   title: Except clause can never catch the exception}
jump-in-finally:
  {ruff: [B012], whole: true, lens: resilience, severity: medium, title: Leaving a finally block swallows the exception}
no-effect:
  {ruff: [B002, B003, B032], whole: true, lens: reliability, severity: medium,
   title: Statement does not have the effect that it appears to have}
