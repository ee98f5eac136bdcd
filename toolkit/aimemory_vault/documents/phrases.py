"""The phrases in a line that could name a topic.

No dictionary is used. A phrase ends at punctuation, at a function word, or at a Japanese or Korean
particle. Chinese is cut only where that is sure, so a run of it mostly stays whole; grep finds any part.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

_MOST_WORDS = 5
_MOST_CHARACTERS = 48
_LONGEST_RUN = 14  # of Chinese or Japanese; a longer one is a sentence
_WORDS_IN_A_NAME = 2
_RUN_IN_A_NAME = 5

# The patterns are compiled on first use: those with Chinese in them take longer than most commands do.
_HAN = "\u3400-\u9fff々"
_UNSPACED = f"{_HAN}ぁ-ゖァ-ヺー"
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e"  # \w lacks them
_LETTERS = rf"(?:[^\W_]+|[{_MARKS}])++"
_CLAUSE = rf"{_LETTERS}(?:[-_./'’ ]{_LETTERS})*"
_NUMBERING = r"^\W*(?:[A-Za-z]?\d+(?:\.\d+)*[.)、]|\d+(?:\.\d+)+ |[A-Z][.)] |[一二三四五六七八九十]+、)"
_CODE_OR_PATH = (
    r"`[^`]*`|(?a:(?<![\w.~-])(?:handoff_[\w.-]+|\w++://[!-~]+"
    r"|[\w.~-]*+/[\w.-]*[/.][\w./-]+|[\w.-]+\.(?:md|log)\b))"
)
_ID_OR_NUMBER = r"[\d./_-]+|\d+(?:[a-z]{1,2}|[^\W\d]|개월)|.*\d{4}.*|(?=.*\d)[0-9a-f]{7,}"
_NAME = r"-|[a-z][A-Z]|[A-Z]{3}|[A-Za-z]\d"
_JAPANESE_PARTICLE = (
    r"(?<=[^\Wぁ-ゖ])(?:(?:について|における|による|として|から|まで|[をはがにでとへや])[のは]?(?![ぁ-ゖ])"
    r"|(?:する|した|して|します|され|でき|です)[ぁ-ゖ]*)|を|に(?:する|し[たま])[ぁ-ゖ]*"
)
_CHINESE_DURATION = (
    r"[一二两三四五六七八九十百半]+(?:个月|小时|分钟|毫秒|天(?![猫气线])|秒(?!杀))(?:[内后前的](?![存端台]))?"
)
_KOREAN_PARTICLE = r"(?<=\w\w)(?:에서|으로|에게|부터|까지|[을를은는의에와])$|(?<=[A-Za-z0-9])[이가로과]$"
_KOREAN_VERB = r"(?:[한했된됐이있없는니]다|[어해세]요|는지|도록|[하되있없][는고며여면기게지]|\w\w[된할함됨])$"


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They end a phrase. English, Portuguese, Spanish, French, German and Korean.
FUNCTION_WORDS = _words(
    """a about above across after again against all already also always an and another any are around as at
    be because been before being below between both but by can cannot could did does each else even every
    for from had has have her here him himself his how i if in instead into is it its itself just may more
    most must my never nor not now of off on once only onto or other our out over per please should since so
    some still such than that the their them then there these they this those through to too under until up
    us using versus very via vs was we were what when where whether which while who why will with within
    without would yet you your
    ao aos apenas após até cada com como depois e em entre essa esse esta este está foi já mais mas na nas
    no nos num numa não o os ou para pela pelas pelo pelos pois por porque quando que se sem ser seu sobre sua
    são também um uma vamos vez via à às é
    agora ainda antes conforme contra dentro desde deve devem durante enquanto estão fica ficam fora isso
    mesmo muito nem nunca onde pode podem precisa precisam qual quem sempre será serão seus somente suas só
    tem toda todas todos têm vai vão
    al con el en es la las los pero sin su un una y
    au aux avec ce dans est et le les pas pour qui sans sur une
    auf aus bei dem den der die ein eine für im ist mit nach nicht oder und von zu zum zur
    및 또는 그리고 대한 대해 위한 위해 관한 통한 통해 따른 위 후 전 시 중 간 등 것 수 때 더 안 이 그 각"""
)
# They may stand inside a phrase, as in "cálculo de frete", but not at its ends.
_LINKING_WORDS = _words("da das de del des do dos du")
# What is done to a topic. They are cut from the start of a phrase.
_VERBS = _words(
    """add added adopt build capture change check choose chose continue create debug decided drop finish fix
    fixed implement improve install investigate keep make move prepare remove replace review run set start
    switch try update use verified verify write
    adicionar adotar ajustar atualizar corrigir criar guardar implementar investigar manter melhorar migrar
    remover revisar trocar usar verificar aplicar configurar dar definir deixar fazer gerar gravar limpar
    montar mostrar resolver rodar testar"""
)
# The same for Chinese, where they are found inside a run: verbs at its start, and the others anywhere.
_CHINESE_VERBS = (
    "使用|修复|修改|优化|创建|删除|完成|实现|排查|新增|更新|添加|继续|补充|解决|调查|重构"
    "|保证|处理|审查|对接|开发|接入|搭建|支持|检查|清理|编写|设计|运行"
)
_CHINESE_FUNCTION_WORDS = (
    "为什么|为了|以及|但是|关于|因为|如何|导致|并且|所以|是否|没有|然后|而不是|迁移到|通过"
    "|不再|不做|不能|不要|什么|可以|只有|如果|已经|应该|必须|怎么办|怎么|我们|暂时|经常|超过|采用|重新|需要"
    "|(?<!新)增加|所有(?![权者])|(?<!人)才能|(?<![修更整])改[为成用]"  # 修改用户 is 修改 and 用户
)
# A phrase needs a word that is not one of these. Plurals in -s count too.
REPORT_WORDS = _VERBS | _words(
    """action active aimemory analysis answer appendix approach background blocker change checklist command
    complete conclusion constraint content context current decision description detail documentation done
    draft example file final finding first follow-up goal handoff important introduction issue item known
    last limitation log masked new next note objective open option outcome overview part phase plan problem
    progress project proposal purpose question rationale reason recommendation recommended redacted reference
    reply report request response result risk scope section solution state status step summary task test
    title todo topic user work
    day hour minute month second week year one two three four five six seven eight nine ten twenty thirty
    aberta aberto alternativa análise atual ação ações conclusão consequência contexto decisão decisões
    descrição detalhe documentação escopo estado etapa exemplo geral introdução motivo nota nova novo
    objetivo observações passo pendência pergunta plano problema proposta próxima próximo referência
    relatório resposta resultado resumo risco solução tarefa teste visão
    ano dia hora meses minuto mês primeiro segundo semana dois duas três quatro cinco seis sete oito nove dez
    doze quinze vinte trinta sessenta noventa
    背景 目标 目的 概述 概要 概览 摘要 总结 结论 结果 问题 方案 计划 步骤 下一步 后续 待办 事项 注意 风险
    说明 参考 资料 附录 现状 当前 状态 决定 决策 任务 内容 建议 范围 原因 分析 测试 完成 已知 记录 其他
    代码 审查 文档 文件 描述
    目標 結論 結果 課題 問題 手順 方針 対応 現状 今後 次 予定 事項 補足 決定 理由 経緯 確認 完了 検討
    まとめ はじめに メモ ステップ タスク テスト リスク
    배경 목표 목적 개요 요약 결론 결과 결과물 산출물 문제 계획 단계 다음 할 일 주의 사항 참고 현재 상태 결정
    작업 내용 근거 이유 한계 리스크 의견 입장 제안 최종 확정 확인 완료 기타"""
)
_UNSPACED_REPORT_WORDS = sorted(word for word in REPORT_WORDS if "々" <= word < "가")
_ONLY_REPORT_WORDS = f"(?:{'|'.join(_UNSPACED_REPORT_WORDS)}|[的与和及の])+"
_CHINESE_BREAK = (
    rf"(?:(?<![合兼])并)?(?:{_CHINESE_FUNCTION_WORDS})的?"
    rf"|{_CHINESE_DURATION}"
    r"|(?<=\w\w)(?<!目)的(?!确)(?=\w\w| )(?!\w*[ぁ-ゖァ-ヺ])|[从和与到在](?= [A-Za-z])"
)
# 请求 is a request, and 使用率 and 处理器 are nouns too.
_CHINESE_OPENING = (
    r"(?<!\w)(?:把|让|请(?![求假])|给(?![水排])|将(?![来军])"
    rf"|并?(?:{_CHINESE_VERBS})(?![率量者器时])(?=\w{{3}}| ))+"
)


def phrases_in(line: str) -> list[str]:
    """In the order and the case in which they are written."""
    text = " ".join(unicodedata.normalize("NFC", line[:300]).split())
    text = re.sub(_CODE_OR_PATH, ",", re.sub(_NUMBERING, "", text))
    if _unspaced_runs(text):
        text = re.sub(_CHINESE_BREAK, ",", re.sub(_JAPANESE_PARTICLE, ",", text))
        text = re.sub(_CHINESE_OPENING, ",", text)
    phrases = (_trimmed(words) for clause in clauses_in(text) for words in _runs(clause) if words)
    return [" ".join(words) for words in phrases if _could_be_a_topic(words)]


def clauses_in(line: str) -> list[str]:
    """The stretches between punctuation, uncut."""
    return re.findall(_CLAUSE, unicodedata.normalize("NFC", line))


def mentions_in(text: str, phrase: str) -> list[int]:
    """How often a text holds each word of a phrase.

    In a run without spaces, pairs of characters stand for words. Half of them straddle two words, so
    only the commoner half counts.
    """
    counts = []
    for run in _unspaced_runs(phrase):
        pairs = sorted(text.count(run[at : at + 2]) for at in range(len(run) - 1))
        counts += pairs[len(pairs) // 2 :]
        phrase = phrase.replace(run, " ", 1)
    return counts + [text.count(word) for word in _telling_words(phrase.replace("/", " ").split())]


def is_one_word(phrase: str) -> bool:
    """Not counting those that say nothing. A compound, or a name such as OAuth2, is more than a word."""
    first, *others = _telling_words(phrase.split())
    if others:
        return False
    return len(first) < 4 if _unspaced_runs(first) else not re.search(_NAME, first)


def may_be_a_clause(phrase: str) -> bool:
    """Whether it is long enough to hide a verb that no list here has."""
    words = _telling_words(phrase.split())
    return len(words) > _WORDS_IN_A_NAME or len("".join(_unspaced_runs(phrase))) > _RUN_IN_A_NAME


def _unspaced_runs(text: str) -> list[str]:
    return [] if text.isascii() or max(text) < "々" else re.findall(f"[{_UNSPACED}]+", text)


def _runs(clause: str) -> Iterator[list[str]]:
    run: list[str] = []
    words = clause.split()
    for place, word in enumerate(words, 1):
        if _is_a_gap(word.lower() if clause.isupper() else word):
            yield run
            run = []
        elif stem := _korean_stem(word, is_last=place == len(words)):
            yield [*run, stem]
            run = []
        else:
            run.append(word)
    yield run


@lru_cache(maxsize=8192)
def _is_a_gap(word: str) -> bool:
    """Whether no phrase may hold it."""
    if word.lower() in FUNCTION_WORDS:
        return len(word) == 1 or not word.isupper()  # OS and IT are acronyms
    return bool(re.fullmatch(_ID_OR_NUMBER, word.lower()) or re.search(_KOREAN_VERB, word))


def _korean_stem(word: str, is_last: bool) -> str | None:
    """The word without its particle, if it has one. A subject takes 이 after a consonant, else 가."""
    if len(word) < 3 or word[-1] < "가":
        return None
    if particle := re.search(_KOREAN_PARTICLE, word):
        return word[: particle.start()]
    ends_in_consonant = (ord(word[-2]) - ord("가")) % 28 != 0
    return word[:-1] if not is_last and word[-1] == ("이" if ends_in_consonant else "가") else None


def _trimmed(words: list[str]) -> list[str]:
    while words and (words[0].lower() in _VERBS or words[0].lower() in _LINKING_WORDS):
        words = words[1:]
    while words and words[-1].lower() in _LINKING_WORDS:
        words = words[:-1]
    return words


def _could_be_a_topic(words: list[str]) -> bool:
    telling = "".join(_telling_words(words))
    unspaced = "".join(_unspaced_runs(telling))
    return (
        len(telling) >= (2 if unspaced else 3)
        and len(unspaced) <= _LONGEST_RUN
        and len(" ".join(words)) <= _MOST_CHARACTERS
        and sum(word not in _LINKING_WORDS for word in words) <= _MOST_WORDS
    )


def _telling_words(words: list[str]) -> list[str]:
    return [word for word in words if not _says_nothing(word)]


@lru_cache(maxsize=8192)
def _says_nothing(word: str) -> bool:
    word = word.lower()
    if len(word) < 2 or word in _LINKING_WORDS or {word, word.removesuffix("s")} & REPORT_WORDS:
        return True
    return bool(_unspaced_runs(word) and re.fullmatch(_ONLY_REPORT_WORDS, word))
