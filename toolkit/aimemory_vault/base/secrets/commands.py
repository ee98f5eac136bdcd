"""Passwords that a program takes by a short flag, by position or through a pipe."""

import re
from collections.abc import Iterator

from aimemory_vault.base.secrets.values import FIELD, NEARBY, PROSE, SHELL, Span, secret_at

_ARGUMENTS = r"(?:[^\n|;&]|(?<=\\)\n){0,300}?"
_USER = r"""["']?[^\s:"']{0,80}+"""
_PIPED = r"""(?:echo|printf)(?: -n| ['"]%s(?:\\n)?['"])? +"""
_PIPE = r"(?=[^\n|]{1,200}+\| *" + _ARGUMENTS

# Programs, and what stands between one of them and the password.
_FLAGS = (
    ("mysql mariadb", r" -p(?=\S)"),
    ("sshpass", r"(?= ) -p ?"),
    ("docker podman helm skopeo az oc cf", r"(?= (?:registry )?login )" + _ARGUMENTS + r" -p[ =]"),
    ("twine cqlsh", r" -p +"),
    ("ssh-keygen", r" -[NP] +"),
    ("mongo", r" -p +(?![\d.]{1,15}:\d)"),
    ("redis-cli valkey-cli", r" (?:-a|AUTH|auth) +"),
    ("curl wget", r" (?:-[A-Za-z]{0,4}[uU] ?|--(?:proxy-)?user[ =])" + _USER + ":"),
    ("http", r"(?=s? )s? (?:[^\n|;&]{0,100}? )?(?:-a|--auth)[ =]" + _USER + ":"),
    ("sqlcmd unzip zip ipmitool mosquitto_", r" -P +"),
    ("7z unrar", r" -p(?=\S)"),
    ("ldapsearch ldapadd ldapmodify ldapwhoami", r" -w +"),
    ("smbclient", r" -U ?[^\s%]{1,80}+%"),
    ("openssl", r" (?:pass:|-k +)"),
    ("htpasswd", r" -[A-Za-z]{0,3}b[A-Za-z]{0,3} +(?:\S{1,100} +){1,2}(?=\S+(?:$|\n| [|;&>]))"),
    ("rabbitmqctl", r" (?:add_user|change_password) \S{1,80} +"),
)
# A clue, how sure the place is, and a pattern that ends where the password starts.
_PHRASES = (
    ("identified ", SHELL, r"""(?i)identified (?:with \w{1,40} )?by (?=["'])"""),
    ("securestring", SHELL, r"ConvertTo-SecureString (?:-String )?"),
    ("vault login", PROSE, r"vault login +"),
    ("auth", FIELD, r"""[Aa]uth(?: ?= ?)?\(["'][^"'\n]{1,80}+["'], ?(?=["'])"""),
    ("cred", PROSE, r"(?i)cred(?:ential)?s\W{0,2}:\W{1,4}[\w.@-]{1,60}+`?(?: / |[/:])"),
    ("net user ", PROSE, r"net user \S{1,80} +"),
    ("alias set ", SHELL, r"mc alias set (?:\S{1,200} +){3}"),
    (" / ", NEARBY, r"(?i)(?:account|login|user)\W{1,4}[\w.@-]{1,60}+`? / "),
    ("requirepass", FIELD, r"requirepass +"),
    ("chpasswd", SHELL, _PIPED + _USER + ":" + _PIPE + "chpasswd)"),
    ("sudo -s", SHELL, _PIPED + _PIPE + "sudo -S)"),
    ("-stdin", SHELL, _PIPED + _PIPE + "--password-stdin)"),
    ("--with-token", FIELD, _PIPED + _PIPE + "--with-token)"),
    ("secret ", FIELD, _PIPED + _PIPE + "secret (?:set|put|create) )"),
    ("secret set", FIELD, r"secret set " + _ARGUMENTS + r"(?:--body|-b|--value)[ =]"),
)
_FLAG_OF = {program: flag for programs, flag in _FLAGS for program in programs.split()}


def find(text: str, lowered: str) -> Iterator[Span]:
    patterns = [(certainty, pattern) for clue, certainty, pattern in _PHRASES if clue in lowered]
    if " -" in text or "ctl " in text or "-cli " in text:
        for program in filter(text.__contains__, _FLAG_OF):
            flag = _FLAG_OF[program]
            # As a word of its own or in a bin folder, so not /var/lib/mysql or mysql.yml.
            called = rf"{program}(?:(?<![\w./-]{program})|(?<=bin/{program}))"
            says_what_follows = flag.startswith("(?=")
            between = "" if says_what_follows else r"\w{0,12}+(?:\.exe)?(?= )" + _ARGUMENTS
            patterns.append((SHELL, called + between + flag))
    for certainty, pattern in patterns:
        position = 0
        while match := re.compile(pattern).search(text, position):
            span = secret_at(text, match.end(), "password", certainty)
            position = span[1] if span else match.end()
            if span:
                yield span
