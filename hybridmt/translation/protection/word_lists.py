"""The word lists from which the context of a number or symbol is recognized."""


def _split_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RANGE_WORDS = tuple("to bis à a tot ile до or oder ou o and und et y 至 到 から 或".split())
"""The words between the two numbers of a range or a pair."""

DOCUMENT_NUMBER_LABELS = _split_words(
    "no nos nr nrn n° nº № number numbers nummer numéro número patent patents brevet patente"
    " us ep wo de jp cn gb pat 专利 专利号 特許"
)
"""The lower-case words after which even a number with thousands separators is an identifier."""

SECTION_LABELS = _split_words(
    """
    § ¶ annex appendix art article articles ch chap chapter chapters claim claims clause clauses
    eq equation equations example examples exercise fig figs figure figures item items listing
    paragraph paragraphs para part release releases rev revision rule sec sect section sections
    format formats step steps subsection tab table tables theorem v ver version versions
    abb abbildung abbildungen abs absatz abschnitt abschnitte abschnitten anhang anspruch ansprüche
    ansprüchen artikel figur figuren kap kapitel schritt tabelle versionen ziffer
    annexe chapitre chapitres étape paragraphe revendication revendications tableau
    anexo apartado artículo capítulo figura paso sección tabla versión capitolo sezione versione
    seção versão hoofdstuk versie bölüm sürüm версия версии глава раздел рис
    第 图 圖 図 表 版本 章节 バージョン セクション 버전 그림
    """
)
"""The lower-case words after which a number such as 3.4 is an identifier."""

QUANTITY_PREFIXES = _split_words(
    """
    about above add after all allow almost an and another apply approx approximately around assume
    at average before below between but by change choose cut decrease default dissolve divide drill
    each enter every factor for from give height if in increase input insert just keep leave length
    less max maximum mean measure min minimum minus mix move multiply near nearly of on only or over
    pay per plus pour press price rate ratio reduce remove result return returns rotate roughly
    scale select set since size some specify subtract take than the then to total try turn type
    under until up use using value wait weigh weight when width with within write
    adjust attach calculate consider convert count divided expect fill find get heat hold into lower
    make maintain offset place put raise reach reserve round run spend spread store tighten
    angle area cost density depth distance gain gap level mass opacity score spacing speed sum
    thickness threshold tolerance volume zoom
    ph pka pi aud cad chf cny eur gbp inr jpy rmb usd ci sd or hr rr
    """
)
"""The lower-case forms of capitalized words that precede a quantity, and are no product name."""

NUMBER_ABBREVIATIONS = {"de": "Nr.", "en": "No.", "es": "n.º", "fr": "n°", "it": "n.", "nl": "nr."}
"""The abbreviation of "number" in each language."""

INDEFINITE_ARTICLES = _split_words(
    "ein eine einem einen einer eines un une una uno um uma een en ett et bir egy 一"
)
"""The forms of "one" that are too frequent as articles to stand for the digit 1."""

IRREGULAR_NUMBER_WORDS = {
    0: "zeros zeroes nullen",
    1: "once single einmal",
    2: "twice double both half zweimal beide beiden doppelt",
    3: "triple thirds drittel",
    4: "quarter quarters viertel",
    12: "dozen dutzend",
    100: "hundred hundert",
    1000: "thousand tausend",
    10**6: "million",
}
"""The words for a number that the spell-out rules of CLDR do not give."""

ELEMENT_SYMBOLS = _split_words(
    """
    He Li Be Ne Na Mg Al Si Cl Ar Ca Sc Ti Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr Rb Sr Zr Nb Mo Tc
    Ru Rh Pd Ag Cd In Sn Sb Te Xe Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu Hf Ta Re Os Ir
    Pt Au Hg Tl Pb Bi Po At Rn Fr Ra Ac Th Pa Np Pu Am Cm Bk Cf Es Fm Md No Lr
    """
)
"""The two-letter symbols of the chemical elements."""

WORDLIKE_ELEMENT_SYMBOLS = _split_words(
    "He Be Ne Na Al Si Ca Ni As Se In Te La Ce Eu Ho Er Ta Re Os Ir Au Bi Po At Pa Am Cf Es Ar Ba"
)
"""The element symbols that are also common words, and need a context that shows otherwise."""

LIST_ONLY_ELEMENT_SYMBOLS = _split_words("No Fr")
"""The element symbols that count only next to another one; elsewhere they are words."""

LETTER_LABEL_NOUNS = _split_words(
    "annex appendix article category chapter class claim column complex compound example factor"
    " figure formula grade group level part phase point section stage step table terminal type"
    " volume war"
)
"""The English words after which "I" is a label or a Roman numeral."""

WORDS_AFTER_SYMBOL = _split_words(
    "and or is are was has to in into with from at on of as by und oder ist et ou est y"
)
"""The words that can follow a symbol, but not the article "A" or the determiner "NO"."""

CAPITALIZED_WORDS = _split_words(
    """
    ADD ALL AN AND ANY ARE AS AT BE BUT BY CAN DO END FOR HAS HOT IF IN IS IT MAY MY NEW NO NOR NOT
    NOW OF OFF OK ON ONE OR OUT RUN SEE SET THE TIP TO TRY TWO UP USE WE YES YOU
    ALSO BACK BOTH COPY DOES DONE DOWN EACH EDIT EXIT FAIL FILE FROM HAVE HELP HERE HIGH JUST KEEP
    LOW MUST NEXT NONE NOTE ONLY OPEN OVER READ SAME SAVE STOP THAT THEN THIS TRUE VERY VIEW WHEN
    WILL WITH YOUR
    ALLE AUF AUS BEI DANN DAS DEM DEN DER DIE EIN EINE FÜR IST JA KEIN MIT MUSS NEIN NIE NUR ODER
    OHNE SEHR SIE UND VON VOR WAHR WENN ZU
    AVEC DE DES DU ET LA LE LES NE NON OU OUI PAS SANS TOUS TOUT UN UNE CON DEL EL LOS NI SIN
    """
)
"""Short words that are written in capitals for emphasis, and so look like acronyms."""

WORDLIKE_ACRONYMS = _split_words("CAN IT")
"""The `CAPITALIZED_WORDS` that are acronyms unless they stand next to other capitals."""

ARTICLES = _split_words("the a an your den dem das eine einen le la les une el los las")
"""The determiners that show the preceding word to be a verb or a preposition."""

SENTENCE_OPENERS = _split_words(
    """
    a also although an another as at because but by each for he here how however if in it its on
    once otherwise our please she since so some such that the their then there therefore these they
    this those thus to we what when which while with you your
    aber als am auf bei da dabei daher damit danach dann das dem den der die dies diese dieser
    dieses ein eine er es falls für hier ich im mit nach sie um wenn wir zum zur
    au ce ces cet cette dans elle en il ils la le les nous par pour si un une vous
    el esta este esto las los para por se una
    """
)
"""The lower-case function words that often start a sentence, and seldom name a member in code."""
