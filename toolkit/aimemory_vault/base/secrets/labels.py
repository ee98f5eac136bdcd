"""Secrets that are known by their label, in shell, configuration, prose or a table's heading."""

import re
from collections.abc import Iterator

from aimemory_vault.base.patterns import regex
from aimemory_vault.base.secrets.values import FIELD, NEARBY, PROSE, SHELL, Span, secret_at

_PASSWORD_WORDS = """pass pw psk kennwort contraseña senha wachtwoord hasło heslo lösenord salasana şifre
    parola пароль 密码 密碼 口令 パスワード 비밀번호 비번 암호 khẩu"""
_CREDENTIAL_WORDS = """secret token key auth bearer cred cookie session sig _pat salt pepper schlüssel clé
    clave chave jeton ключ токен секрет 密钥 秘钥 金鑰 令牌 キー トークン シークレット 키 토큰 시크릿"""
_KINDS = dict.fromkeys(_PASSWORD_WORDS.split(), "password")
_KINDS |= dict.fromkeys(_CREDENTIAL_WORDS.split(), "credential")

# The rest of the word in which a clue stands, where that is still a label.
_ENDING = regex(
    r"(?:(?<=pass)(?:w(?:or)?d|wort|phrase|code|e)|(?<=pw)d|(?<=auth)orization|(?<=cred)(?:entials?|s)"
    r"|(?<=session)_?id|(?<=sig)nature|(?<=key)s|(?<=token)s|(?<=secret)s)?+"
)
_SEPARATOR = regex(
    r"""(?: API\b| ?\([^()\n]{1,30}\)| (?:for|of|für|de|du|do|da|для) [^\n:=|]{1,40}?(?=:| is ))?"""
    r"""(?P<closing>(?:\\?["'`*\]]|__){0,4}+)(?:"""
    r"""(?P<field>(?:,|\s{1,20}+)\s{0,20}+"?value"?[:=] ?|(?<=["']), ?(?=["'])"""
    r"""|(?<=\w)>(?=[^<\n]{1,200}</))"""
    r"""|(?:: ?(?:str|string|String))?[ \t]{0,20}+(?P<sign>:=|=>|\?=|[:=：|](?![=:]))(?:[*_]{1,2}(?=\s))?"""
    r"""(?P<gap>[ \t]{0,40}+(?:(?:[|>]-?)?\n\s{0,20}+(?:```\w{0,12}\n)?(?=\S{1,200}+(?:\n|$)))?)"""
    r"""|(?P<verb> (?:is|was|to|ist|lautet|est|es|é|[-–—→]|->)(?: now| (?:set|reset|changed) to)?:? +"""
    r"""| ?[是为為はは는은] ?[:：]? ?)"""
    r"""|\((?=["'])|[ \t]{1,20}+)(?P<scheme>(?i:bearer|basic|token|bot|api-?key) +)?"""
)
# A label that ends so speaks about a secret, and does not give it.
_ABOUT = """id ids url uri endpoint file path dir name names type kind length len size count limit hash
    digest sha fingerprint prefix suffix policy field label header version ttl expiry expires timeout at
    arn ref env var regex pattern format algorithm alg method mode provider stdin rate reset min max hint
    error input user username host port domain address code index usage commit manager mgr
    store command cmd"""
_NOT_SECRET_KEYS = """public pub publishable site cache primary foreign sort partition idempotency object
    row dedup routing lookup index gpg host ssh page next continuation sync cursor design commit s3"""
_SECRET_KEYS = """api access secret private auth license licence signing encryption master client app account
    subscription service admin shared deploy session webhook hmac storage consumer application write"""
_NOT_PASSWORDS = """by com sur ask proxy fastcgi uwsgi grpc first second last next one two single multi low
    high render tests must all"""
# These leave a label what it was: SECRET_KEY_BASE, DB_PASS_PROD.
_VARIANTS = "base key value prod production live dev staging test local old new admin root db"
# `Forgot password: iOS17 only` names a feature or a fault.
_TOPICS = "forgot forgotten reset change empty wrong invalid incorrect missing weak bad show hide confirm"

_HEADINGS = regex(r"(?m)^[ \t]{0,8}\|([^\n]{1,1000}+)\n[ \t]{0,8}\|[ :]{0,4}-[ :|-]*+$")
_ROW = regex(r"\n[ \t]{0,8}\|([^\n]*+)")
_SUFFIX = regex(r"(?a)[\w-]{0,30}+")
_COOKIE_NAME = regex(r"[\w.-]{1,40}=(?=[^\s=])")
_HASH = regex(r"`?(?:[0-9a-f]{40}|[0-9a-f]{8}-[0-9a-f-]{27})\b")
# An id is mostly hex, so a long run of both cases and digits after any `key` is something else.
_ISSUED = regex(r"[`\"']?((?=\w{0,60}[a-z])(?=\w{0,60}[A-Z])\w{30})")


def lowered_in_place(text: str) -> str:
    """Of the same length as the text: İ alone would become two characters."""
    return text.replace("İ", "I").lower()


def find(text: str, lowered: str) -> Iterator[Span]:
    for clue in filter(lowered.__contains__, _KINDS):
        position = 0
        while (start := lowered.find(clue, position)) >= 0:
            span = _after_label(text, lowered, start, clue)
            position = span[1] if span else start + len(clue)
            if span:
                yield span


def _after_label(text: str, lowered: str, start: int, clue: str) -> Span | None:
    ending = _ENDING.match(lowered, start + len(clue))
    word_end = ending.end() if ending else start
    if "a" <= text[word_end : word_end + 1] <= "z":
        return None
    suffix = _SUFFIX.match(text, word_end)
    separator = suffix and _SEPARATOR.match(text, suffix.end())
    if not suffix or not separator or set(_words(suffix[0])) & set(_ABOUT.split()):
        return None
    line = text[max(0, start - 60) : start].rpartition("\n")[2]
    lead = line.rstrip("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")
    name, word = line[len(lead) :] + text[start : suffix.end()], lowered[start:word_end]
    certainty = _certainty(lead, name, separator)
    is_variant = all(part.isdigit() or part in _VARIANTS.split() for part in _words(suffix[0]))
    if not _is_label(word, line, name, certainty, separator):
        return None
    kind = _KINDS[clue]
    if not is_variant or (certainty == PROSE and _word_before(line) in _TOPICS.split()):
        certainty = NEARBY
    if word in ("bearer", "authorization") or separator["scheme"]:
        kind, certainty = "access token", FIELD
    elif certainty == NEARBY and kind == "credential" and _HASH.match(text, separator.end()):
        return None
    elif word == "secret" and certainty == SHELL:  # people choose these, as they do passwords
        span = secret_at(text, separator.end(), "password", PROSE)
        return (span[0], span[1], kind) if span else None
    elif word == "passphrase" and certainty > NEARBY and text.startswith(('"', "'", "`"), separator.end()):
        certainty = SHELL
    cookie_name = _COOKIE_NAME.match(text, separator.end()) if word == "cookie" else None
    return secret_at(text, (cookie_name or separator).end(), kind, certainty)


def _certainty(lead: str, name: str, separator: re.Match[str]) -> int:
    is_flag = name.startswith("-")
    is_variable = name.isupper() and name.isascii()
    is_quoted = separator.string.startswith(('"', "'"), separator.end())
    if separator["sign"] == "=" and not separator["gap"] and separator.start("sign") == separator.start():
        is_property = not lead and "." in name
        return SHELL if is_flag or is_variable or is_property or lead.endswith((";", "?", "&")) else FIELD
    if separator["sign"] == "|" or "\n" in (separator["gap"] or ""):
        return PROSE
    if separator["sign"] or separator["field"]:
        if is_variable and is_quoted:
            return SHELL
        starts_line = not lead.strip(" \t-*+>#`_")
        return FIELD if starts_line or separator["closing"] or is_quoted or "_" in name else PROSE
    if separator["verb"]:
        return PROSE
    if is_flag or (is_variable and is_quoted):
        return SHELL if is_quoted else FIELD
    return PROSE if "_" in name or re.search(r"login \S+ $", lead) else NEARBY


def _is_label(word: str, line: str, name: str, certainty: int, separator: re.Match[str]) -> bool:
    """Short and common words label a secret only in the right company. `line` is what precedes the word."""
    before = _word_before(line)
    is_alone = name.lower().strip("-") == word
    in_query = line.endswith(("?", "&", "X-Amz-", "X-Goog-"))
    if word in ("key", "keys"):
        is_qualified = before.endswith(tuple(_SECRET_KEYS.split()))
        is_setting = name.isupper() or name.startswith("--") or in_query or not is_alone
        is_plain = before in _NOT_SECRET_KEYS.split() or before.endswith(("mon", "hot", "tur"))
        is_issued = bool(_ISSUED.match(separator.string, separator.end())) and certainty > NEARBY
        return is_qualified or (not is_plain and (is_issued or (is_setting and certainty > PROSE)))
    if word in ("token", "tokens"):
        return before not in _NOT_SECRET_KEYS.split()
    if word in ("pass", "pw", "pwd"):
        if is_alone and word == "pass":
            has_user = bool(re.search(r"(?i)user|login", line)) and certainty > NEARBY
            is_test_result = name == "PASS" and separator[0].startswith(":")
            return has_user or name.startswith("-") or (certainty >= FIELD and not is_test_result)
        return before not in _NOT_PASSWORDS.split() and certainty > NEARBY
    if word == "passe":
        return before == "de"
    if word in ("sig", "signature"):
        return in_query
    if word.startswith("session"):  # an agent's session id is no secret, but a browser's is
        is_cookie = bool(re.search(r"(?i:cookie)|curl .*-b ", line))
        return is_cookie or (name.lower() in ("sessionid", "jsessionid") and certainty == SHELL)
    if word in ("auth", "salt", "pepper", "_pat", "cred", "키", "キー"):
        return certainty > PROSE or (certainty == PROSE and before == "api")
    return True


def _word_before(line: str) -> str:
    words = _words(line[-24:]) if re.search(r"[A-Za-z0-9][ _.-]?$", line) else []
    return words[-1] if words else ""


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z][a-z\d]*|[A-Z\d]+(?![a-z])", name)]


def find_in_tables(text: str, lowered: str) -> Iterator[Span]:
    if not any(rule in lowered for rule in ("|-", "| -", "|:-", "| :-")):
        return
    position = 0
    while table := _HEADINGS.search(text, position):
        kinds = [_kind_named_by(heading) for heading in table[1].split("|")]
        position = table.end()
        while any(kinds) and (row := _ROW.match(text, position)):
            start, position = row.start(1), row.end()
            for kind, cell in zip(kinds, row[1].split("|", len(kinds)), strict=False):
                indent = len(cell) - len(cell.lstrip())
                if kind and (span := secret_at(text, start + indent, kind, PROSE)):
                    yield span
                start += len(cell) + 1


def _kind_named_by(heading: str) -> str | None:
    """The kind of secret that a column with this heading holds."""
    sample = f"{heading.strip(' *`')[:60]}: Zq7xK2mV9bT4nW8c"
    return next((kind for _, _, kind in find(sample, lowered_in_place(sample))), None)
