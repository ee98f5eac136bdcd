"""Secrets that are known by their own shape, whatever stands round them."""

import re
from collections.abc import Iterator

from aimemory_vault.base.secrets.values import SHELL, Span, is_random, is_secret

# The kind, the prefixes that issuers give it, and what follows a prefix.
_PREFIXED = (
    ("AWS key", "AKIA ASIA", r"[A-Z0-9]{16}(?![A-Za-z0-9])"),
    ("GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{20,}"),
    ("GitHub token", "github_pat_", r"\w{20,}"),
    ("API key", "sk-", r"(?=[\w-]{0,40}[A-Za-z0-9]{16}|ant-|proj-)[\w-]{20,}"),
    ("API key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", r"[A-Za-z0-9]{16,}"),
    ("API key", "AIza", r"[\w-]{30,}"),
    ("API key", "gsk_ xai- pplx- r8_ lin_api_ tvly- ntn_", r"[A-Za-z0-9]{30,}"),
    ("API key", "GOCSPX- sb_secret_ nvapi- AGE-SECRET-KEY-", r"[\w-]{24,}"),
    ("API key", "SG.", r"[\w-]{16,40}+\.[\w-]{16,}"),
    ("access token", "xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-", r"[A-Za-z0-9-]{10,}"),
    ("access token", "glpat- glrt- hvs. dckr_pat_ pypi-AgE ATATT3", r"[\w=-]{20,}"),
    ("access token", "hf_ npm_ dop_v1_ shpat_ sbp_ dapi", r"[A-Za-z0-9]{30,}"),
    ("access token", "ya29.", r"[\w-]{20,}(?:\.[\w-]{20,})*"),
    ("JWT", "eyJ", r"(?<![_-]eyJ)[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}"),
)
# The kind, a clue in lower case, and a pattern whose group is the secret.
_FRAMED = (
    ("webhook", "hooks.slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/([A-Za-z0-9/]{20,})"),
    ("webhook", "/api/webhooks/", r"/api/webhooks/\d{10,20}/([\w-]{30,})"),
    ("access token", ":aa", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),
    ("access token", "://", r"://([\w-]{20,200}+)(?::x-oauth-basic|:)?@(?=\w)"),
)
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:(?!-----)[\s\S]){0,20000}+-----END [A-Z ]{0,40}-----|(?:(?:[\s>]|\\n)++[A-Za-z0-9+/=]{20,})*+)"
)
_URL_PASSWORD = r"://(?:[^\s/:@?#\"']{0,100}+|[\w.+-]{1,60}+@[\w.-]{1,60}+):([^\s/\"`]{1,200})@(?=[\w\[$])"
_BY_PREFIX = {prefix: (kind, rest) for kind, prefixes, rest in _PREFIXED for prefix in prefixes.split()}


def find(text: str, lowered: str) -> Iterator[Span]:
    for prefix in filter(text.__contains__, _BY_PREFIX):
        kind, rest = _BY_PREFIX[prefix]
        # With the prefix first, the search skips along at the speed of str.find.
        pattern = rf"(?a){re.escape(prefix)}(?<![A-Za-z0-9].{{{len(prefix)}}}){rest}"
        for match in re.finditer(pattern, text):
            if _is_issued(match[0][len(prefix) :][:200], kind):
                yield match.start(), match.end(), kind
    for kind, clue, pattern in _FRAMED:
        if clue in lowered and (clue != "://" or "@" in text):
            for match in re.finditer(pattern, text, re.ASCII):
                if is_random(match[1][:200]):
                    yield match.start(1), match.end(1), kind
    if "PRIVATE KEY" in text:
        for match in re.finditer(_PRIVATE_KEY, text):
            if re.search(r"[A-Za-z0-9+/]{16}", match[0]):  # its first line alone is only talk of a key
                yield match.start(), match.end(), "private key"
    if "://" in text and "@" in text:
        for match in re.finditer(_URL_PASSWORD, text):
            is_port = re.match(r"\d{1,5}[?#,;)]", match[1])
            is_image_tag = text.startswith("sha256:", match.end())
            if not is_port and not is_image_tag and is_secret(match[1], "password", SHELL):
                yield match.start(1), match.end(1), "password in a URL"


def _is_issued(body: str, kind: str) -> bool:
    """Not a branch that starts the same way, nor a row of x's from a manual."""
    if kind == "AWS key":
        return not body.endswith("EXAMPLE") and len(set(body)) > 1
    has_digits = bool(re.search(r"[A-Za-z]\d|\d[A-Za-z]", body) and re.search(r"[A-Za-z0-9]{20}", body))
    return has_digits or is_random(body)
