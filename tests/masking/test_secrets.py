import random

import pytest

from runner.masking.masker import Masker
from runner.masking.secrets import in_environment, is_secret

SECRET = "hf_Zq81xLm0pWv3"


@pytest.mark.parametrize(
    "name",
    ["HF_TOKEN", "WANDB_API_KEY", "--password", "apiKey", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD", "db.pass"],
)
def test_secret_names(name):
    assert is_secret(name, SECRET)


@pytest.mark.parametrize(
    "name", ["max_tokens", "tokenizer", "pad_token", "sort_key", "PWD", "token_file", "keys", "forward_pass"]
)
def test_ordinary_names(name):
    assert not is_secret(name, SECRET)


def test_a_switch_or_a_special_token_is_no_secret():
    assert not is_secret("use_auth_token", True)
    assert not is_secret("token", "<|endoftext|>")


def test_any_key_in_the_environment_is_secret_but_a_path_to_one_is_not():
    environment = {
        "MY_KEY": "abc",
        "GOOGLE_APPLICATION_CREDENTIALS": "/etc/a.json",
        "PROXY": "http://me:pw@h",
    }
    assert list(in_environment(environment)) == ["abc", "pw"]


def test_a_command_is_masked_however_short_the_value():
    words = [
        "x.py",
        "--password",
        "abc",
        "--api-key=k",
        "db.password=1",
        "--max_tokens",
        "512",
        "--token",
        "--fast",
    ]
    masked = " ".join(Masker().command(words))
    assert (
        masked
        == "x.py --password [masked] --api-key=[masked] db.password=[masked] --max_tokens 512 --token --fast"
    )


@pytest.mark.parametrize(
    "line",
    [
        'API_KEY = "{}"',
        "TOKEN: str = '{}'",
        'login(token="{}")',
        'os.environ["HF_TOKEN"] = "{}"',
        'config = {{"password": "{}"}}',
        'os.getenv("HF_TOKEN", "{}")',
        'parser.add_argument("--api-key", type=str, default="{}")',
        'headers = {{"Authorization": "Bearer {}"}}',
        'API_KEYS = "{}"',
        'url = "postgres://me:{}@localhost/db"',
    ],
)
def test_source_gives_up_its_secrets(line):
    masker = Masker()
    assert SECRET not in masker.source(line.format(SECRET))
    assert masker.known == (SECRET,)


def test_ordinary_source_is_unchanged():
    source = 'token = tokens[0]\npad_token = "padding_x"\nparser.add_argument("--token", help="your access code")\n'
    source += (
        'word = {"token": "training"}\ntoken = next_word\nheaders = {"Authorization": "Bearer " + key}\n'
    )
    assert Masker().source(source, settings=True) == source


@pytest.mark.parametrize("line", ["+api_key: {}  # mine", " WANDB_API_KEY = {}", "-STRIPE_KEY={}\r"])
def test_a_diff_of_settings_gives_up_its_secrets(line):
    assert Masker().source(line.format(SECRET), settings=True) == line.format("[masked]")


def test_a_urls_password_may_hold_an_at_sign():
    assert Masker().text("db://me:p@ssword@host/a@b") == "db://[masked]@host/a@b"


def test_scrubbing_leaves_a_journals_numbers(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"a\\"":0.12345678,"b":"is 12345678"}\n')
    Masker(["12345678"]).scrub([path])
    assert path.read_text() == '{"a\\"":0.12345678,"b":"is [masked]"}\n'


def test_output_is_masked_wherever_it_is_cut_or_coloured():
    coloured = f"{SECRET[:4]}\x1b[1;31m{SECRET[4:]}\x1b[0m"
    text = f"a {SECRET} b {coloured} c https://me:letmein@host/x hf_ done\n".encode()
    masker, draw = Masker([SECRET]), random.Random(0)
    for _ in range(300):
        cuts = sorted(draw.sample(range(len(text)), draw.randint(1, 30)))
        written = held = b""
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            data = masker.output(held + text[start:end])
            split = len(data) - masker.unfinished(data)
            written, held = written + data[:split], data[split:]
        assert written + held == b"a [masked] b [masked]\x1b[0m c https://[masked]@host/x hf_ done\n"
