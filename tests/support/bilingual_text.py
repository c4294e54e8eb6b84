"""German-English sentence pairs as the text of bilingual files, with English first."""


def format_tmx(pairs):
    units = "".join(
        f'<tu><tuv xml:lang="en"><seg>{target}</seg></tuv>'
        f'<tuv xml:lang="de"><seg>{source}</seg></tuv></tu>'
        for source, target in pairs
    )
    return f'<tmx version="1.4"><header srclang="en"/><body>{units}</body></tmx>'


def format_tsv(pairs):
    return "en\tde\n" + "".join(f"{target}\t{source}\n" for source, target in pairs)
