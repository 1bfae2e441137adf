import polars as pl
import pytest

from benchmarks.redaction_damage import changes_tree, python_files
from datapipe_assets.stages.scrub import redact

KEPT = [
    "y = A@sps.diags_array(C) + X@self.net + A@X.dot(A) + W@x.to + weights@hidden.data",
    "return grad@layer.mT",
    ">>> Q@R.conj",
    '@pytest.mark.slow\ncell = "\\n@app.route"',
    'RESOLVER, REMOTE, VERSION = "8.8.4.4", "git@github.com:acme/tides.git", "12.4.127.3"',
    'send("jane.doe@example.com", "203.0.113.7", "2001:db8::1")',
    "uses: actions/checkout@v4.1.1  # or react@18.2.0.min, or getty@tty1.service",
    "n = 415-555-2671 + x +14155552671 + call(4155552671) + 4532015112830366",
    "cell = 13827405916",
    "rows = [[012 013 023 123], [020 7946 0958]]",
    "login(password=password2, token=refreshTokenV2ForUser, pwd=args.pwd1)",
    "password = hashed_v2",
    'engine = connect("mysql://scott:tiger@localhost/db?password=YOUR_PASSWORD&token=${TOKEN}")',
    'FIRST, LAST = "-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----"',
    "# Free Software Foundation, 51 Franklin Street, Fifth Floor, Boston, MA 02110-1301",
]
REDACTED = {
    "x = 1  # Ask maren.holt@tidemail.net": "x = 1  # Ask [EMAIL]",
    "send(\"Hello\\nmaren@tidemail.de\", b'mh@tidemail.io')": "send(\"Hello\\n[EMAIL]\", b'[EMAIL]')",
    "Author: Maren Holt <maren@tides.dev>": "Author: Maren Holt <[EMAIL]>",
    "ADMIN_EMAIL=maren@tidemail.de": "ADMIN_EMAIL=[EMAIL]",
    "DB_PASSWORD=hunter22": "DB_PASSWORD=[SECRET]",
    'login(password="hunter22")': 'login(password="[SECRET]")',
    "api_key: q3Zx8Lk2Vb7Nm1Pw9Rt4": "api_key: [SECRET]",
    'connect("postgres://tides:s3cr3tPw@db.acme.net/main")': 'connect("postgres://tides:[SECRET]@db.acme.net/main")',
    'sms("+44 20 7946 0958", "13827405916")  # or 312-746-2958': 'sms("[PHONE]", "[PHONE]")  # or [PHONE]',
    '{"phone": "7462958", "host": "93.184.216.34"}': '{"phone": "[PHONE]", "host": "[IP]"}',
}
FORMS = {
    "source file": ("{}", "code"),
    "code block": ("Run this first:\n\n```python\n{}\n```\n\nIt takes a while.", "web"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("code", [*KEPT, *REDACTED])
def test_code_loses_its_real_details_and_nothing_else(code, form):
    frame, source_kind = FORMS[form]
    assert redact(pl.Series([frame.format(code)]), source_kind).item() == frame.format(REDACTED.get(code, code))


def test_prose_after_a_code_block_is_prose():
    text = "```\nn = 020 7946 0958\n```\n\nWe are on 020 7946 0958 all day.\n\n$$\n312-746-2958\n$$"
    assert redact(pl.Series([text])).item() == text.replace("on 020 7946 0958", "on [PHONE]")


def test_reference_works_keep_addresses_and_figures():
    kept = "He was born at 42 Maple Street. We call 7462958 perfect, as in 020 7946 0958. Try jane@example.org."
    text = kept + " Call me at 7462958 or ann@tidemail.net."
    assert redact(pl.Series([text]), "math").item() == kept + " Call me at [PHONE] or [EMAIL]."


def test_installed_libraries_parse_to_the_same_tree():
    sources = python_files(["numpy", "scipy", "sklearn"], every=12)
    pairs = zip(sources["text"], redact(sources["text"], "code"), strict=True)
    changed = [(before, after) for before, after in pairs if before != after]
    assert changed and not any(changes_tree(*pair) for pair in changed)
    assert changes_tree("y = A@b.T", "y = [EMAIL]") and changes_tree("y = A@b.T_x", "y = [EMAIL]_x")
