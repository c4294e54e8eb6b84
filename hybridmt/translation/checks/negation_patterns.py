"""How each language negates. The patterns match lower-case text."""

from typing import NamedTuple


class NegationPatterns(NamedTuple):
    """The negators of one language."""

    hint: str
    """A fast precondition: it is found in every text in which `explicit` or `affixal` is."""
    explicit: str
    """Matches one negation that a translation must keep.

    A group that is named after a key of `renderings` marks the negator and gives its meaning.
    """
    implicit: str
    """Matches a word that can stand for a negation, but need not be translated by one."""
    restrictive: str
    """Matches those of the `implicit` words that are as a rule no negation, such as "only"."""
    renderings: dict[str, tuple[str, ...]]
    """For each meaning, the ways to write it, likeliest first."""
    affixal: str = "(?!)"
    """Matches a word whose negative affix a translation must render in some way.

    A named group marks an affix that can be forced on its own, as in `explicit`.
    """


_GAP = r"[^,;.:]{0,60}?"

NEGATION_PATTERNS = {
    "en": NegationPatterns(
        r"n(?:o(?:[tnb]|\b)|['’]t|ever|either)|without|free |un(?<!\wun)"
        "|in(?:vali|cor|compa|sol)|imp[eo]",
        rf"\b(?:(?P<cannot>cannot|can['’]t|can not)|(?P<never>never)|(?P<without>without)"
        rf"|(?P<nothing>nothing)|(?P<nobody>nobody|no one)|(?P<no>none|neither(?={_GAP}\bnor\b)"
        r"|no(?![.-]| matter| longer| more(?! than)))"
        r"|(?P<not>(?<!whether or )not(?! only| just| until| hesitate)"
        r"|[a-z]++(?<=n)['’]t(?! hesitate)|no longer))\b",
        r"\b(?:no|not|nor|none|nobody|nowhere|neither|non\w*|un(?!der|i[tfvqoxc]|til)\w{2,}"
        r"|in(?:val|fre|cor|comp|cons|act|acc|ap|ad|de[fp]|dire|suf|sens|sec|eff|equ|ex|vis|fin|ev|abi|val)\w*"
        r"|im(?:mut|pos|prop|pra|per|mun)\w*|ir(?:r)\w+|il(?:leg|lo)\w+|dis(?:ab|al|ag|reg|cou|lik)\w*"
        r"|\w{2,}less(?:ly)?|\w*-?free|fail\w*|lack\w*|miss\w*|absen\w+|avoid\w*|prevent\w*|ignor\w+"
        r"|omit\w*|exclu\w+|except|instead|rather|otherwise|only|until|false|empty|null|zero|wrong\w*"
        r"|forbid\w*|prohibit\w*|refus\w+|reject\w*|den[iy]\w*|stop\w*|cease\w*|hardly|rarely|seldom"
        r"|outside|beyond|off|other|differ\w*|deprecated|optional\w*|negative|skip\w*"
        r"|a(?:sympt|typ|symm|synchr|bnorm|sept)\w+|yet to|barely|scarce\w*|refrain\w*|eliminat\w+"
        r"|suppress\w*|hid\w+|regardless|useless|little|few|less|poor\w*|bad\w*|independent\w*"
        r"|ban(?:s|ned|ning)?|in(?:concl|formal|sol|stab|tol)\w*|dis(?:cont|comf|sat)\w+|out of)\b",
        r"\b(?:except|otherwise|only|until|unless|false|empty|null|zero|outside|beyond|off|other"
        r"|differ\w*|deprecated|optional\w*|little|few|less|poor\w*|bad\w*|regardless|out of)\b",
        {
            "not": ("not", "does not", "do not", "is not", "are not"),
            "cannot": ("cannot",),
            "no": ("no", "not"),
            "never": ("never",),
            "without": ("without",),
            "nothing": ("nothing",),
            "nobody": ("nobody", "no one"),
        },
        r"\b(?:non-?(?!e|local|zero|woven)\w{3,}|free (?:of|from)"
        r"|in(?:valid|correct|compatible|soluble)"
        r"|un(?!der|i|wind)\w{2,}(?:ed|able|ible|own)|impossible|impermeable)\b",
    ),
    "de": NegationPatterns(
        r"ni(?:cht|e)|kein|weder|ohne|un(?<!\wun)[^d]",
        r"\b(?:(?P<not>nicht(?! nur)|keinesfalls|keineswegs)|(?P<no>kein(?:e[mnrs]?|erlei)?|weder)"
        r"|(?P<nobody>niemand(?:e[mn])?)"
        r"|(?P<never>nie|niemals)|(?P<without>ohne)|(?P<nothing>nichts))\b",
        r"\b(?:nicht\w*|nein|noch|niemand\w*|nirgend\w+|un(?!d\b|ter|s\b|ser|i[vx])\w{3,}"
        r"|in(?:akt|kom|kon|kor|dir|off|eff|sta)\w+|\w{3,}(?:los|frei)(?:e[mnrs]?)?|fehl\w+|falsch\w*"
        r"|ausgeschloss\w+|au(?:ß|ss)er\w*|verhinder\w+|vermeid\w+|vermied\w+|verbot\w+|ignorier\w+"
        r"|deaktivier\w+|\w*statt\w*|anstelle|sonst|ander\w+|erst|nur|kaum|leer(?:e[mnrs]?)?"
        r"|egal|scheiter\w+)\b",
        r"\b(?:noch|au(?:ß|ss)er\w*|sonst|ander\w+|erst|nur|leer(?:e[mnrs]?)?|egal|fehler\w*)\b",
        {
            "not": ("nicht",),
            "cannot": ("kann nicht", "können nicht", "nicht"),
            "no": ("keine", "kein", "keinen", "keiner", "keinem"),
            "never": ("nie", "niemals"),
            "without": ("ohne",),
            "nothing": ("nichts",),
            "nobody": ("niemand",),
        },
        r"\b(?:nicht\w{5,}|un(?!ter|mittel|i)\w{3,}(?:bar|lich|ig)(?:e[mnrs]?)?)\b",
    ),
    "fr": NegationPatterns(
        "pas|jamais|rien|aucun|sans|non|i[mn]",
        rf"\b(?:n(?:e\b|['’]){_GAP}\b)?(?:(?P<not>pas(?! seulement))|(?P<never>jamais)"
        r"|(?P<nothing>rien)|(?P<no>aucune?)|(?P<without>sans))\b"
        r"(?<!\bun pas)(?<!\ble pas)(?<!\bde pas)",
        r"\b(?:ne|n(?=['’])|ni|non|nulle?|impossible|in(?:val|cor|comp|conn|act|acc|at|dis|suf"
        r"|ex|ut|vis|ch|dé)\w+"
        r"|impr\w+|illé\w+|illis\w+|échec|écho\w+|manqu\w+|absen\w+|évit\w+|empêch\w+|interdi\w+"
        r"|ignor\w+|désactiv\w+|sauf|hors|sinon|faux|vides?|dépourvu\w*|exempt\w*)\b",
        r"\b(?:sauf|hors|sinon|faux|vides?)\b",
        {
            "not": ("pas", "ne pas", "non"),
            "cannot": ("ne peut pas", "ne peuvent pas", "impossible de"),
            "no": ("aucun", "aucune", "pas de"),
            "never": ("jamais",),
            "without": ("sans",),
            "nothing": ("rien",),
            "nobody": ("personne ne", "aucun"),
        },
        r"\b(?:non[ -]\w{4,}|impossible|in(?:valide|correct|compatible|connu|soluble)\w*)\b",
    ),
    "es": NegationPatterns(
        "no|nunca|jamás|nada|desconocid|i[mn]",
        rf"\b(?:(?P<not>no(?! s[oó]lo|\.))"
        rf"(?:\b{_GAP}\b(?:nada|nunca|jamás|ning[uú]n[oa]?))?"
        r"|(?P<never>nunca|jamás)|(?P<nothing>nada)|(?P<no>ning[uú]n[oa]?)"
        r"|(?P<without>sin(?! embargo)))\b",
        r"\b(?:no|ni|nadie|tampoco|imposible|in(?:vál|cor|comp|cap|act|acc"
        r"|es[pt]|suf|ex|út|vis|de)\w+"
        r"|ileg\w+|desconoc\w+|desactiv\w+|fall\w+|falt\w+|carec\w+|evit\w+|impid\w+|proh[ií]b\w+"
        r"|ignor\w+|salvo|excepto|fuera|vací\w+|fals[oa])\b",
        r"\b(?:salvo|excepto|fuera|vací\w+|fals[oa])\b",
        {
            "not": ("no",),
            "cannot": ("no se puede", "no puede", "no pueden"),
            "no": ("ningún", "ninguna", "no hay"),
            "never": ("nunca",),
            "without": ("sin",),
            "nothing": ("nada",),
            "nobody": ("nadie",),
        },
        r"\b(?:imposible|in(?:válid|correct|compatible|soluble)\w*|desconocid\w+)\b",
    ),
    "zh": NegationPatterns(
        "[不无無没沒未非勿禁]",
        # A question of the form 有没有 or 能不能 is not negated.
        r"(?=[不无無没沒未勿从從永决決绝絕尚毫并並而])(?!(?<=(.))[不没沒]\1)(?:"
        r"(?P<cannot>不能|[无無][法从從]|不可以|不得(?![不了已]))|(?P<never>[从從永决決绝絕]不(?![同少])|[从從]未)|(?P<no>(?<![淹埋沉出吞隐隱])[没沒]有?|[尚毫并並][无無])"
        r"|(?P<not>[并並]非|而非|而不(?!同)是?|勿|[尚并並]未|未(?![来來知定命经經])|[无無]需"
        r"|不(?:[会會是要应應]|(?:(?![同仅僅过過断斷久少错錯管论論但只止然良变變等得如好幸时時妨对對当當"
        r"详詳常太外便安]|到 ?[\d一两兩半]|"
        r"可[避思或]|一[致样樣]|足(?!以)"
        r"|已|景|适(?![用合])|满(?!足)|大))(?<!得不)(?<!要不)(?<![必离離各]不))))",
        r"[不无無没沒未非否勿别別免]|禁[止用]|防止|忽略|省略|缺|失败|失敗|除|以外|之外|只|仅|僅|停止|拒绝"
        r"|空|难以|難以|错误|阴性|才",
        r"[是能与與]?否|除非?|以外|之外|[只仅僅空才]|[特分区區类類级級性识識个個][别別]|错误"
        r"|不[同仅僅过過断斷久少管论論但]|[无無][论論]|非[常洲]|未[来來]",
        {
            "not": ("不", "不会", "不是", "不要", "未"),
            "cannot": ("不能", "无法"),
            "no": ("没有", "无"),
            "never": ("从不", "永远不"),
            "without": ("不", "没有", "无需"),
            "nothing": ("不", "没有"),
            "nobody": ("没有人",),
        },
        r"(?<![尚毫并並])(?P<no>[无無])(?![论論比限数數线線意法需从從])(?=\w)|禁止"
        r"|(?P<not>(?<![并並而除南])非(?![常洲]|典(?!型))(?=\w)|未(?=[知定命经經]))"
        r"|不(?:一致|[对對常太])",
    ),
    "ja": NegationPatterns(
        "な[いかし]|せ[んず]",
        r"(?P<cannot>でき(?:ない|ません))|(?P<without>なしで|なしに|せずに?)"
        r"|(?P<not>(?<![少危])(?<!しれ)(?<!知れ)(?<!ばなら)(?<!ばいけ)(?<!違い)(?:ない|なかった)(?!といけ)"
        r"|(?<!しれ)(?<!知れ)(?<!ばなり)(?<!ばいけ)ません)",
        r"な[いくかけし]|ませ[んぬ]|ず|ぬ|[不無未非否]|禁止|失敗|以外|除|避け|防|のみ|だけ|空",
        "以外|除|のみ|だけ|空",
        {
            "not": ("ない", "しない", "しません", "ではありません"),
            "cannot": ("できません", "できない"),
            "no": ("ない", "ありません"),
            "never": ("ない", "しません"),
            "without": ("なしで", "せずに"),
            "nothing": ("何もない", "何もしません"),
            "nobody": ("ない", "ません"),
        },
    ),
}
