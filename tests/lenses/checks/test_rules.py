"""Each rule: code on which it fires, and code like it on which it stays quiet."""

import re

import pytest

from blindjury.lenses.checks import run_checks
from blindjury.lenses.checks.rulebook import rules
from support.repos import PROJECT
from support.sources import fragment, source

# The body goes on line 4, in a function with the parameters x (text) and n (a number).
FRAMES = {
    "py": "import asyncio, logging, os, requests, shlex, ssl, subprocess, tempfile, yaml\nTABLE = 'users'\n"
    "def f(self, db, x, n):\n    %s\n",
    "js": "const { exec, execSync, spawn } = require('child_process');\nconst TABLE = 'users';\n"
    "async function f(db, x, n) {\n  %s\n}\n",
    "go": 'package p\nconst table = "users"\nfunc f(db *DB, x string, n int) {\n\t%s\n}\n',
    "java": 'class A {\n  static final String TABLE = "users";\n  void f(Db db, String x, int n) {\n    %s\n  }\n}\n',
}
FRAMES |= {"ts": FRAMES["js"].replace("x, n", "x: string, n: number"), "tsx": FRAMES["js"]}

FIRES = {
    "shell-injection": [
        ("py", "subprocess.run(x, shell=True)"),
        ("py", "subprocess.check_output(f'ls {x}', text=True, shell=True)"),
        ("py", "subprocess.Popen(shell=True, args='ls ' + x)"),
        ("py", "os.system('rm %s' % x)"),
        ("py", "os.popen('cat {}'.format(x))"),
        ("py", "subprocess.run(['bash', '-c', x])"),
        ("py", "asyncio.create_subprocess_shell(' '.join(x))"),
        ("js", "exec(`ls ${x}`, () => {});"),
        ("ts", "execSync('ls ' + x);"),
        ("js", "require('child_process').exec(x);"),
        ("js", "spawn('sh', ['-c', x]);"),
        ("js", "spawn(x, { shell: true });"),
        ("js", "spawn('ls', [x], { shell: true });"),
        ("go", 'exec.Command("sh", "-c", x).Run()'),
        ("go", 'c := exec.CommandContext(ctx, "/bin/bash", "-c", fmt.Sprintf("ls %s", x))'),
        ("java", 'Runtime.getRuntime().exec("ls " + x);'),
        ("java", 'new ProcessBuilder("sh", "-c", x).start();'),
        ("java", 'Runtime.getRuntime().exec(new String[] {"sh", "-c", x});'),
    ],
    "sql-injection": [
        ("py", "db.execute(f\"SELECT * FROM users WHERE name = '{x}'\")"),
        ("py", "query = 'SELECT id FROM users WHERE id = ' + str(x) + ' LIMIT 1'"),
        ("py", "db.execute('DELETE FROM users WHERE id = %s' % x)"),
        ("py", "db.execute('UPDATE users SET name = {name}'.format(name=x))"),
        ("py", "db.execute(f'select * from users where id = {x}')"),
        ("py", "db.execute(f'SELECT * FROM users ORDER BY {x}')"),
        ("py", "table = self.request.args['t']; db.execute(f'SELECT * FROM {table}')"),
        ("py", "db.execute('SELECT * FROM t ' f'WHERE id IN ({\",\".join(x)})')"),
        ("py", "db.execute(f'INSERT INTO t (a, b) VALUES (1, {self.value})')"),
        ("py", "self.query += f\" AND name LIKE '%{x}%'\""),
        ("js", "await db.query(`SELECT * FROM users WHERE id = ${x}`);"),
        ("tsx", 'db.query("SELECT * FROM users WHERE name = \'" + req.query.name + "\'");'),
        ("ts", "const sql = `DELETE FROM ${TABLE} WHERE id = ${x}`;"),
        ("go", "rows, err := db.Query(fmt.Sprintf(\"SELECT * FROM t WHERE n = %d AND a = '%s'\", n, x))"),
        ("go", "db.Exec(`DELETE FROM users WHERE id = ` + x)"),
        ("java", 'db.executeQuery("SELECT * FROM users WHERE name = \'" + x + "\'");'),
        ("java", 'String q = String.format("SELECT * FROM users WHERE id = %s", x);'),
    ],
    "code-injection": [("py", "return eval(x)"), ("py", "exec(f'y = {x}')"), ("js", "return eval(x);")],
    "tls-verification-off": [
        ("py", "requests.get(x, verify=False)"),
        ("py", "ssl._create_unverified_context()"),
        ("js", "const agent = new Agent({ rejectUnauthorized: false });"),
        ("go", "c := &tls.Config{InsecureSkipVerify: true}"),
        ("java", "db.setSSLHostnameVerifier(NoopHostnameVerifier.INSTANCE);"),
    ],
    "weak-cipher": [
        ("py", "from Crypto.Cipher import DES; DES.new(x)"),
        ("js", "crypto.createCipheriv('aes-128-ecb', x, null);"),
        ("go", "b, err := des.NewCipher(key)"),
        ("java", 'Cipher c = Cipher.getInstance("AES/ECB/PKCS5Padding");'),
    ],
    "exception-not-thrown": [
        ("py", "ValueError('bad')"),
        ("js", "new TypeError('bad');"),
        ("go", 'fmt.Errorf("bad")'),
        ("java", 'new IllegalStateException("bad");'),
    ],
    "result-discarded": [("go", "strings.TrimSpace(x)"), ("js", "x.trim();"), ("java", "x.toLowerCase();")],
    "nan-comparison": [("js", "return n === NaN;"), ("go", "b := y == math.NaN()"), ("java", "g(y != Double.NaN);")],
    "string-identity": [("py", "return x is 'a'"), ("java", 'if (x == "a") { g(); }')],
    "async-predicate": [("js", "return x.filter(async (item) => await db.has(item));")],
    "deferred-lock": [("go", "mu.Lock(); defer mu.Lock()")],
    "mutated-default": [("py", "def g(items=[]): items.append(1)"), ("py", "def g(seen: dict = {}): seen[x] = 1")],
    "unsafe-yaml": [("py", "yaml.load(x)"), ("py", "yaml.load(x, Loader=yaml.Loader)")],
    "debug-server": [("py", "from flask import Flask; app = Flask('a'); app.run(debug=True)")],
    "obsolete-tls": [("py", "ssl.wrap_socket(x, ssl_version=ssl.PROTOCOL_SSLv3)")],
    "short-key": [("py", "from Crypto.PublicKey import RSA; RSA.generate(bits=512)")],
    "temp-file-race": [("py", "tempfile.mktemp()")],
    "hidden-direction": [("py", "return 'a\u202eb'")],
    "syntax-error": [("py", "x = = 1"), ("py", "break")],
    "undefined-name": [("py", "return missing + missing")],
    "broken-format": [("py", "return '%s %s' % (x,)"), ("py", "return '{a}'.format(b=x)")],
    "always-true": [("py", "assert (x, 'message')")],
    "repeated-key": [("py", "return {'a': 1, 'a': 2}")],
    "constant-key": [("py", "return {'k': item for item in x}")],
    "broken-raise": [("py", "raise NotImplemented"), ("py", "raise 'bad'")],
    "broken-except": [("py", "try: db()\n    except (): pass")],
    "jump-in-finally": [("py", "try: db()\n    finally: return 1")],
    "no-effect": [("py", "return ++n"), ("py", "os.environ = {}")],
}

QUIET = {
    "shell-injection": [
        ("py", "subprocess.run(['ls', x])"),
        ("py", "subprocess.run(x, shell=False)"),
        ("py", "subprocess.run('ls -l | wc', shell=True)"),
        ("py", "command = 'ls'; subprocess.run(command, shell=True)"),
        ("py", "subprocess.run(f'ls {shlex.quote(x)} {int(n)} {TABLE}', shell=True)"),
        ("py", "os.system('cls' if os.name == 'nt' else 'clear')"),
        ("py", "for step in ('a', 'b'): os.system(step)"),
        ("py", "subprocess.run(['sh', '-c', 'ls \"$1\"', 'sh', x])"),
        ("py", "subprocess.run(['python', '-c', x])"),
        ("py", "return 'subprocess.run(x, shell=True)'  # os.system(x)"),
        ("js", "/a/.exec(x); pattern.exec(x); db.exec(x);"),
        ("js", "execSync('git status', { cwd: x });"),
        ("js", "spawn('npm', ['ci'], { shell: true, cwd: x });"),
        ("js", "spawn('ls', [x]);"),
        ("go", 'exec.Command("git", "-c", x)'),
        ("go", 'exec.Command("sh", "-c", "ls " + table)'),
        ("java", 'Runtime.getRuntime().exec(new String[] {"ls", x});'),
        ("java", 'Runtime.getRuntime().exec("kill " + n);'),
    ],
    "sql-injection": [
        ("py", "db.execute('SELECT * FROM users WHERE id = %s', (x,))"),
        ("py", "db.execute(f'SELECT * FROM {TABLE} WHERE id = ?', (x,))"),
        ("py", "db.execute(f'SELECT * FROM {self.table} JOIN {n} WHERE id = ?', (x,))"),
        ("py", "marks = ','.join('?' * len(x)); db.execute(f'SELECT a FROM t WHERE id IN ({marks})', x)"),
        ("py", "db.execute(f'SELECT a FROM t WHERE b = {db.bind(x)}')"),
        ("py", "db.execute(f'SELECT a FROM t LIMIT {int(n)}')"),
        ("py", "order = 'a' if x else 'b'; db.execute(f'SELECT a FROM t ORDER BY {order}')"),
        ("py", "return f'Select a file from {x}', f'Delete from {x}?', f'update {x} set to {n}'"),
        ("py", "logging.info(f'SELECT a FROM t WHERE id = {x}')"),
        ("js", "await sql`SELECT * FROM users WHERE id = ${x}`;"),
        ("js", "db.query('SELECT * FROM users ' + 'WHERE id = $1', [x]);"),
        ("js", "db.query(`SELECT a FROM t WHERE id IN (${x.map(() => '?').join(',')})`, x);"),
        ("go", 'db.Query(fmt.Sprintf("SELECT * FROM %s WHERE id = $%d", table, n), x)'),
        ("java", 'db.prepare("SELECT * FROM " + TABLE + " WHERE id = ? LIMIT " + n);'),
    ],
    "code-injection": [
        ("py", "eval('1'); db.eval(x); exec(x, n); exec(open('v.py').read())"),
        ("js", "db.eval(x); eval('1');"),
    ],
    "tls-verification-off": [
        ("py", "requests.get(x, verify=n)"),
        ("js", "if (x) { g({ rejectUnauthorized: false }); }"),
        ("go", "if insecure { c.InsecureSkipVerify = true }"),
        ("java", "if (n > 0) { g(NoopHostnameVerifier.INSTANCE); }"),
    ],
    "weak-cipher": [
        ("js", "crypto.createCipheriv('aes-256-gcm', x, n);"),
        ("go", "b, err := aes.NewCipher(key)"),
        ("java", 'Cipher.getInstance("RSA/ECB/OAEPPadding");'),
    ],
    "exception-not-thrown": [
        ("py", "db(\n    ValueError('bad')\n    )"),
        ("js", "throw new Error('bad');"),
        ("go", 'return fmt.Errorf("bad")'),
        ("java", 'g(\nnew IllegalStateException("bad"));'),
    ],
    "result-discarded": [("go", "x = strings.TrimSpace(x)"), ("js", "g(\nx.trim()\n);"), ("java", "x = x.trim();")],
    "nan-comparison": [("js", "return Number.isNaN(n) || x === 'NaN';")],
    "string-identity": [("py", "return x is None"), ("java", 'g(x == null ? "a" : x);')],
    "async-predicate": [("js", "await Promise.all(x.map(async (item) => g(item))); await db.find(async () => 1);")],
    "deferred-lock": [("go", "mu.Unlock(); defer mu.Lock()")],
    "mutated-default": [("py", "def g(items=[]): return len(items)"), ("py", "def g(a=[]): a = list(a); a.append(1)")],
    "unsafe-yaml": [
        ("py", "yaml.safe_load(x); yaml.load(x, Loader=yaml.FullLoader)"),
        ("py", "yaml.load(x, Loader=n or yaml.SafeLoader)"),
    ],
    "debug-server": [("py", "db.run(debug=True)")],
    "obsolete-tls": [("py", "ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)")],
    "short-key": [("py", "from Crypto.PublicKey import RSA; RSA.generate(bits=4096)")],
    "temp-file-race": [("py", "tempfile.mkstemp()")],
    "hidden-direction": [("py", "return 'שלום'")],
    "syntax-error": [("py", "type Pair[T] = tuple[T, T]")],
    "undefined-name": [("py", "pass\n@manager.route('/')\ndef g(): pass"), ("py", "get_ipython()")],
    "broken-format": [("py", "return '%s %s' % x")],
    "always-true": [("py", "assert (x), 'message'")],
    "repeated-key": [("py", "return {'a': 1, 'b': 1}")],
    "constant-key": [("py", "return {item: 1 for item in x}")],
    "broken-raise": [("py", "raise NotImplementedError")],
    "broken-except": [("py", "try: db()\n    except (KeyError, OSError): pass")],
    "jump-in-finally": [("py", "try: db()\n    finally: db.close()")],
    "no-effect": [("py", "n += 1; os.environ['A'] = x")],
}


def cases(table):
    return [(rule, *case) for rule, listed in table.items() for case in listed]


def hits(changed):
    checked = run_checks([changed])
    assert checked.failures == ()
    return checked.hits


def test_the_manual_lists_every_rule_with_its_severity():
    manual = (PROJECT / "docs/checks.md").read_text(encoding="utf-8")
    assert set(re.findall(r"(?m)^\| `([a-z-]+)` \| (\w+) ", manual)) == {(rule.name, rule.severity) for rule in rules()}


def test_every_rule_has_both_kinds_of_case():
    assert {rule.name for rule in rules()} == set(FIRES) == set(QUIET)


@pytest.mark.parametrize(("rule", "suffix", "body"), cases(FIRES))
def test_fires_once(rule, suffix, body):
    found = hits(source(f"app.{suffix}", FRAMES[suffix] % body))
    assert [(hit.rule, hit.line) for hit in found] == [(rule, 4 + body.count("\n"))]


@pytest.mark.parametrize(("rule", "suffix", "body"), cases(QUIET))
def test_stays_quiet(rule, suffix, body):
    assert hits(source(f"app.{suffix}", FRAMES[suffix] % body)) == ()


@pytest.mark.parametrize(
    ("rule", "suffix", "body"), cases({name: FIRES[name] for name in FIRES if "injection" in name})
)
@pytest.mark.parametrize("around", ["        %s", "            y)\n    }\n    else:\n        %s\n        g(a,"])
def test_injection_is_high_in_a_fragment_too(rule, suffix, body, around):
    text = around % body if suffix == "py" else around.replace("    else:", "") % body
    found = hits(fragment(f"app.{suffix}", text))
    assert [(hit.rule, hit.line, hit.severity) for hit in found] == [(rule, 43 if "\n" in around else 40, "high")]
