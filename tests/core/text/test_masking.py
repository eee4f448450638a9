import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thoughtdag.core.text.masking import MASK, mask

# Keys are put together here so that no scanner takes them for real.
BODY = "a1B2c3D4" * 5
PREFIXES = "sk- sk-ant-api03- sk-proj- sk_live_ ghp_ github_pat_ glpat- hf_ gsk_ xai- xoxb-1 AIza npm_"
KEYS = [
    *(prefix + BODY for prefix in PREFIXES.split()),
    "AKIA" + "A1B2" * 4,
    "eyJ" + f"{BODY}.{BODY}.{BODY}",
]
BEGIN, END = (f"-----{word} RSA " + "PRIVATE KEY-----" for word in ("BEGIN", "END"))

PLACES = [
    "DB_PASSWORD=§",
    "export API_KEY='§' && make",
    "PGPASSWORD=§ psql",
    "ENV APP_SECRET §",
    '{"client_secret": "§", "id": 3}',
    "db:\n  password: §\n  port: 5432",
    "password: |\n  §\nport: 1",
    "- name: DB_PASSWORD\n  value: §",
    'auth_token = "§"  # mine',
    'password: str = "§"',
    "const apiKey = `§`;",
    "os.environ['API_KEY'] = '§'",
    'setenv("API_KEY", "§")',
    "connect(user='me', password='§')",
    "'password' => '§',",
    "<password>§</password>",
    "**Password:** §",
    "deploy --token § --fast",
    "deploy --api-key=§",
    '["--password", "§"]',
    "mysql -u root -p§ shop",
    "docker login -u me -p § example.com",
    "curl -u me:§ https://example.com",
    "curl -H 'Authorization: Bearer §' example.com",
    '{"Authorization": "Basic §"}',
    "X-Api-Key: §",
    "Cookie: §",
    "postgres://me:§@db:5432/shop",
    "redis://:§@cache",
    "postgres://me:§…",
    "https://example.com/?access_token=§&page=2",
    "Server=db;Password=§;Database=shop",
    "CREATE USER me IDENTIFIED BY '§';",
    "my password is §.",
    "The password for the staging db is §, thanks",
    "密码是§。",
    'password = "§',
    "DB_PASSWORD_PROD=§",
    "AWS_SECRET_ACCESS_KEY_STAGING=§",
    "export GITHUB_TOKEN_CI=§",
    "SECRET_KEY_2024: §",
    "API_KEY_OPENWEATHER=§",
    "SMTP_PASS=§",
    'stripeSecretLive: "§",',
    "    client-key-data: §",
    "db.example.org:5432:shop:me:§",
    "*:*:*:postgres:§",
]
INNOCENT = [
    "token = get_token()",
    "max_tokens=100",
    'token = base64.b64encode(f"{user}:{password}")',
    "token = self.token",
    "token = tokens[0]",
    "Client(api_key=api_key, password=password)",
    'api_key = os.environ["API_KEY"]',
    "const token = await fetchToken();",
    "def login(password: str, token: Optional[str] = None):",
    'if password == "": pass',
    'input("Password: ")',
    'print("token:", token)',
    "API_KEY=$API_KEY TOKEN=${TOKEN} PASSWORD=<your password>",
    "token: ${{ secrets.TOKEN }}",
    'headers = {"Authorization": f"Bearer {token}"}',
    "sorted(rows, key=len)",
    "PWD=/home/dev/shop",
    "private_key: ~/.ssh/id_ed25519",
    "password_file=/run/secrets/db",
    "--- PASS: TestTotal2 (0.00s)",
    "The password is wrong, and my password is expired.",
    "The token is a word. Reset the password: it is too short.",
    "Use the --token flag.",
    "src/auth/token.py:12: error",
    "task-1234567890abcdefghijklmnop and sk-learn-is-a-library-for-models",
    "commit " + "3f9a1c07" * 5,
    "key: 123e4567-e89b-12d3-a456-426614174000",
    "https://example.com:8080/@me and git@example.com:me/shop.git",
    "next_token = token_list[i+1]",
    "token = *cursor++;",
    "first_pass = result",
    "password: CharField",
    "password = entered",
    "token = lexer->next;",
    "result.apiKey = args[++i];",
    "private_key: x25519.X25519PrivateKey",
    "def connect(self, password=None):",
    'token = "comment"',
    'password_too_short: "That password is too short"',
    "TOKEN_URL=https://example.com/oauth2/v2",
    "PASSWORD_MIN_LENGTH=12 ACCESS_TOKEN_EXPIRE_MINUTES=30 MAX_TOKENS_DEFAULT=4096",
    "export OPENAI_API_KEY=sk-...",
    "https://user:pass@host/path",
    "A lone \udcb2 stays.",
]


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_a_key_is_known_by_its_shape(key):
    assert mask(f"use {key}, or 用{key}。") == f"use {MASK}, or 用{MASK}。"
    assert mask(json.dumps(f"first\n{key}")) == json.dumps(f"first\n{MASK}")


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_is_known_by_its_place_and_only_it_is_masked(place):
    secret = "sid=x7; theme=dark" if place.startswith("Cookie") else "hunter2" + "x9"
    masked = place.replace("§", MASK)
    assert mask(place.replace("§", secret)) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize(
    "place", ['{"password": "§"}', "A=1\nTOKEN=§\nB=2", 'curl -H "Authorization: Bearer §"', 'secret = "§"\n']
)
def test_escaping_as_json_hides_nothing(place):
    text, masked = place.replace("§", "hunter2" + "x9"), place.replace("§", MASK)
    for _ in range(2):
        text, masked = json.dumps(text), json.dumps(masked)
        assert mask(text) == masked


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("my password is §", "swordfish"),
        ("POSTGRES_PASSWORD=§", "postgres"),
        ("password: §", "swordfish"),
        ("[client]\npassword = §\n", "swordfish"),
        ("db:\n  password: §\n", "purple horse battery"),
        ('password = "§"', 'two words \\" and a quote'),
        ("PASSWORD=§", "a&b;c(d"),
        ("mysql://me:§@db/shop", "p@ss/w:rd"),
        ("STRIPE_KEY=§", BODY * 20),
    ],
    ids=range(9),
)
def test_a_password_may_be_words_or_punctuation(place, secret):
    assert mask(place.replace("§", secret)) == place.replace("§", MASK)


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\\n"])
def test_a_private_key_is_masked_even_with_an_end_cut_off(newline):
    body = newline.join(["", BODY, BODY, "Zz=="])
    assert mask(f"It is: {BEGIN}{body}{newline}{END}, see?") == f"It is: {MASK}, see?"
    assert mask(f"It is: {BEGIN}{body}") == f"It is: {MASK}"
    assert mask(f"It is:{body}{newline}{END}, see?") == f"It is:{newline}{MASK}, see?"


@pytest.mark.parametrize("text", INNOCENT, ids=ascii)
def test_prose_and_code_are_left_alone(text):
    assert mask(text) == text


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*PLACES, *INNOCENT, *KEYS, BEGIN, END])), st.sampled_from(["\n", " "]))
def test_masking_twice_is_masking_once(pieces, between):
    once = mask(between.join(pieces).replace("§", "hunter2x9"))
    assert mask(once) == once


@pytest.mark.parametrize("piece", ["a", " ", "\\", "token=", "key=", "://a:", "sk-", "eyJ", 'key="', BEGIN])
def test_a_key_is_found_after_a_long_repetitive_text(piece):
    assert mask(piece * (50_000 // len(piece)) + f"\n\n. {KEYS[0]}").endswith(f". {MASK}")
