import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from sense_pipelines.sources.credentials.names import is_credential
from sense_pipelines.sources.credentials.scanner import PREFILTER, mask_secrets

# Put together here, so that no scanner takes this file for a leak.
AWS, GITHUB, STRIPE = "AKIA" + "Q7RZ4TB2MWLX9KD3", "ghp_" + "a1B2c3D4e5" * 4, "sk_live_" + "4eC39HqLyjWDarjtT1zdp7dc"
RANDOM, LINE = "q8Zr4Tn1Vb7Lm2Xc9Ws5Kd3", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"

SECRETS = f"""
DB_PASSWORD = "«hunter2»"
DB_PASSWORD = '«SuperSecret123!»'
password = "«correct horse battery staple»"
    'PASSWORD': '«swordfish»',
const apiKey: string = "«{RANDOM}»";
dbPassword := "«Tr0ub4dor&3»"
SECRET_KEY = '«django-insecure-k$8(w2)x!q@z#4v^n0p=r7m+t1y»'
AWS_SECRET_ACCESS_KEY = "«wJalrXUtnFEMI/K7MDENG/bPxRfiCYzq81Lp0vT2»"
$config['smtp_pass'] = '«m4ilb0x»';
connect(host="db", password="«pa55w0rd»", port=5432)
os.getenv("DB_PASSWORD", "«fallb4ck»")
export PGPASSWORD=«swordfish»
export API_TOKEN=«{RANDOM}»
mysql --password=«s3cr3t» -u root
Server=db;User Id=sa;Password=«Str0ng!Pw»;Encrypt=true
url = "postgresql://app:«p@ss-w0rd»@db.internal:5432/shop"
redis://:«c4che»@cache:6379
https://api.test/v1?api_key=«{RANDOM}»&page=2
curl -H "Authorization: Bearer «{RANDOM}»"
CREATE ROLE app LOGIN PASSWORD '«swordfish»';
CREATE USER app IDENTIFIED BY '«swordfish»';
ds.setPassword("«pa55w0rd»");
var password string = "«swordfish»"
JWT_SECRET = "«keyboardcat»"
body = "{{\\"password\\": \\"«pa55w0rd»\\"}}"
requests.get(url, auth=("ann", "«pa55w0rd»"))
curl -u ann:«pa55w0rd» https://api.test
mysql -u root -p«pa55w0rd» shop
PGPASSWORD=«swordfish» psql -h db
DB_PASSWORD=${{DB_PASSWORD:-«pa55w0rd»}}
<password>«hunter2»</password>
<password>«swordfish»</password>
    'PASSWORD': '«Marmalade»',
dsn = "Server=db;User Id=sa;Password=«swordfish»;Encrypt=true"
dsn = "Driver=x;Uid=sa;Pwd=«swordfish»;"
DB_PASSWORD = "«blue_turkey»"
connect("host=db user=app password=«swordfish» dbname=shop")
SECRET_KEY = '«django-insecure-k$(8w2)x!q@z#4v^n0p=r7m%st1y»'
AWS_SECRET_ACCESS_KEY = "«/JalrXUtnFEMI/K7MDENG/bPxRfiCYzq81Lp0vT2»"
WEATHER_KEY = "«{RANDOM}»"
API_KEYS = ["«{RANDOM}»"]
AccountName=shop;AccountKey=«{RANDOM}==»;EndpointSuffix=core.windows.net
<add key="ApiKey" value="«{RANDOM}»" />
client = Client("«{AWS}»", '«{GITHUB}»')  # «{STRIPE}»
"""
SECRETS_IN_PROSE = f"""
The database password is «Winter2031!».
The password for the staging server is `«hunter2»`.
Use the password «Xk9mQ2pz» to log in.
**Password:** «Xk9#mQ2p»
- API key: «{RANDOM}»
| Wi-Fi password | «gu3st-acc3ss» |
  password: «swordfish»
  password: «Dragon»
password=«monkey»
password: «!Summer2031»
password: "«correct horse battery staple»"
"""
ORDINARY = f"""
password = os.environ["DB_PASSWORD"]
password = request.form.get("password")
password = password2
secret_key = s3_connection
login(password=pw1, api_key=key2031abc)
connect(password=password, token=self.token, api_key=settings.API_KEY)
def login(user: str, password: str, private_key: Ed25519PrivateKey) -> None:
if password == "" or token != "expected-token-1234":
DB_PASSWORD = "${{DB_PASSWORD}}"
api_key = "<your-api-key>"
api_key = "YOUR_API_KEY_HERE"
OPENAI_API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx
aws_access_key_id = AKIAIOSFODNN7EXAMPLE
url = "postgresql://user:password@localhost/db"
url = f"postgresql://{{user}}:{{secret}}@{{host}}/db"
PASSWORD_ENV = "PGPASSWORD"
TOKEN_HEADER = "X-Auth-Token"
fields = ("password", "username")
labels = {{"password": "Passwort", "api_key": "Enter your key"}}
token = "identifier"
max_tokens = "4096abcd1234efgh5678"
secret_santa = "Ann2031"
password_file = "/run/secrets/db1"
commit = "9fceb02d0ae598e95dc970b74767f19372d61af8"
password_hash = "5f4dcc3b5aa765d61d8327deb882cf99"
cache_key = "{RANDOM}"
CACHE_KEY = "{RANDOM}"
RESET_PASSWORD = "reset"
errors = {{"password": "must not be too short"}}
connect(user=name, password=answer)
link = "http://shop.test:80?mail=ann@shop.test"
-----BEGIN PUBLIC KEY----- {LINE} -----END PUBLIC KEY-----
if line.startswith("-----BEGIN RSA PRIVATE KEY-----"):
"""
ORDINARY_PROSE = """
The password is stored in the vault. Your password is case-sensitive.
Password: required
Password: protected
Your boarding pass: BA2490-12345A
The password is AES-256 encrypted, and the API key is 32-character hex.
| Password | Mandatory |
To get floats, pass `dtype=torch.float32`.
| password | The user's password |
"""


def cases(code, prose):
    return [(line, text is code) for text in (code, prose) for line in text.strip("\n").split("\n")]


@pytest.mark.parametrize(("marked", "is_code"), cases(SECRETS, SECRETS_IN_PROSE))
def test_a_secret_is_masked_and_nothing_around_it(marked, is_code):
    line = re.sub("[«»]", "", marked)
    assert mask_secrets(line, is_code=is_code)[0] == (clear := re.sub("«.*?»", "REDACTED", marked))
    assert mask_secrets(clear, is_code=is_code)[1] == []
    assert pc.match_substring_regex(pa.array([line]), PREFILTER)[0].as_py()


@pytest.mark.parametrize(("line", "is_code"), cases(ORDINARY, ORDINARY_PROSE))
def test_ordinary_code_placeholders_and_hashes_are_untouched(line, is_code):
    assert mask_secrets(line, is_code=is_code) == (line, [])


def test_a_table_in_a_note_loses_its_column_of_passwords():
    table = (
        "| host | password | rotated |\n|---|---|---|\n| db1 | `{}` | March2031 |\n| db2 | {} | |\n| db3 | none | |\n"
    )
    assert mask_secrets(table.format("Xk29!fjq0", "swordfish"))[0] == table.format("REDACTED", "REDACTED")


@pytest.mark.parametrize("end", ["\n", "\\n", '\\n"\n    "'])
def test_a_private_key_is_masked_line_by_line(end):
    block = end.join(["-----BEGIN " + "PRIVATE KEY-----", "{0}", "{0}", "{1}", "-----END PRIVATE KEY-----"])
    assert mask_secrets(block.format(LINE, "Zm9v=="))[0] == block.format("REDACTED", "REDACTED")


@pytest.mark.parametrize(
    "name",
    [
        "password",
        "PasswordHash",
        "encrypted_password",
        "passwordhash",
        "user_pass",
        "api_key",
        "APIKey",
        "refresh_token",
        "client_secret",
        "token_hash",
        "totp_secret",
        "token",
        "stripe_key",
        "salt",
        "reset_password_token",
    ],
)
def test_a_credential_is_known_by_its_name(name):
    assert is_credential(name, [RANDOM])


@pytest.mark.parametrize(
    "name",
    [
        "token_count",
        "password_changed_at",
        "secret_santa",
        "has_password",
        "token_type",
        "api_key_id",
        "public_key",
        "customer_key",
        "account_key",
        "subscription_key",
        "passenger",
        "passport",
        "bypass",
        "sha256",
        "secretary",
    ],
)
def test_a_name_that_is_only_about_credentials_is_not_one(name):
    assert not is_credential(name, [RANDOM])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("token", ["the", "ETH", "running"]),
        ("pass", ["Gotthard", "Brenner"]),
        ("secret", [True]),
        ("forgot_password", ["yes", "no"]),
        ("failed_password", [3]),
        ("salt", ["0.4 g"]),
        ("salt", ["0.5g/100g"]),
        ("token", ["internationalization"]),
        ("token", ["TKN-000123"]),
        ("boarding_pass", ["BA2490-12A"]),
        ("first_pass", ["2031-01-05T10:00Z"]),
        ("reset_password", ["requested", "done"]),
        ("role_key", ["editor"]),
    ],
)
def test_values_that_are_no_credentials_outweigh_the_name(name, values):
    assert not is_credential(name, values)


def test_a_document_lists_its_secrets_by_line_and_keeps_its_lines(read_files, report):
    code = f'DEBUG = True\nDB_PASSWORD = "hunter2"\n\nKEY = "{AWS}"\nPORT = 5432\n'
    files = {"settings.py": code, "examples/a.py": code}
    first, kept = read_files("documents", files, keep=["examples/"])
    assert first.text == 'DEBUG = True\nDB_PASSWORD = "REDACTED"\n\nKEY = "REDACTED"\nPORT = 5432\n'
    assert kept.text == code
    [remark] = report.remarks()
    assert remark.startswith("shop:settings.py: masked what looks like a secret (line 2, line 4).")


def test_records_and_triples_lose_their_credentials_unless_the_pack_keeps_them(read_files, report):
    record = '{"text": "The password is hunter2.", "api_key": "k1", "login": {"user": "ann", "password": "hunter2"}}'
    [document] = read_files("records", {"a.jsonl": record})
    assert (document.text, document.metadata) == ("The password is REDACTED.", {"login": {"user": "ann"}})
    facts = "subject,relation,object\ndb,HAS_PASSWORD,hunter2\ndb,URL,pg://a:hunter2@db\n"
    assert [triple.object for triple in read_files("triples", {"b.csv": facts})] == ["pg://a:REDACTED@db"]
    said = "\n".join(report.remarks())
    assert "hunter2" not in said and "'api_key'" in said and "(line 1)" in said
    assert read_files("records", {"a.jsonl": record}, keep=["api_key"])[0].metadata["api_key"] == "k1"
