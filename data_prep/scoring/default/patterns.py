"""Marks of mojibake, web boilerplate and negation, as regular expressions for Arrow, which matches whole columns."""


def _misread(encoding: str, first: int = 0x80, last: int = 0xBF, but: str = "") -> str:
    """The characters that these bytes become in a code page. By default they are the later bytes of a UTF-8 letter."""
    characters = bytes(range(first, last + 1)).decode(encoding, "ignore")
    return "[" + "".join(character for character in characters if character not in but) + "]"


_WESTERN, _VISIBLE = _misread("cp1252"), _misread("cp1252", but="\xa0\xad’")

# UTF-8 that was read in a code page. The context rules out sound text such as weiß“ and IRMÃ».
MOJIBAKE = "|".join(
    [
        r"[\x{fffd}\x{80}-\x{84}\x{86}-\x{9f}]",
        r"â€|â‚¬|â„¢|ðŸ|вЂ|‚Ä[ìîôòúùû¶]|\pL√[§∂ºü©®†°≥≠±∫ß£™¥]",  # the last two are Mac Roman's
        rf"(?:^|\P{{Lu}})[ÃÂ]{_WESTERN}|[ÃÂ]{_WESTERN}\pL|\p{{Ll}}Ã| Ã ",
        rf"\p{{Ll}}[ÄÅÈ]{_WESTERN}|[ÄÅÈ]{_VISIBLE}\p{{Ll}}|á[º»]{_VISIBLE}\p{{Ll}}",
        rf"\p{{Ll}}[ĂĹÄ]{_misread('cp1250')}",
        rf"(?:{_misread('cp1252', 0xCE, 0xDB)}{_WESTERN}){{2}}",  # Greek, Cyrillic, Hebrew, Arabic
        rf"(?:{_misread('cp1252', 0xE0, 0xED)}{_WESTERN}{{2}}){{2}}",  # scripts of Asia
        rf"(?:[РС]{_misread('cp1251')}){{3}}",
    ]
)
ENTITY = (
    r"&(?:amp|apos|quot|[lg]t|nbsp|copy|szlig|\w(?:uml|acute|grave|tilde|circ|dash|[sda]quo)|#x?[[:xdigit:]]{2,5});"
)
QUOTE = "['\"]"
BOILERPLATE = "|".join(
    [
        r"</?[a-z][a-z0-9]*(?: [a-z-]+=[^<>]*)? ?/?>|\[/(?:url|b|i|quote|img)\]",
        r" \| .* \| | (?:[>›]|>>|::) .* (?:[>›]|>>|::) ",  # menus and breadcrumbs
        r"https?://|www\.|©",
    ]
)

# Words that negate a clause. Those after the slash may stand for one in a translation, but need no counterpart.
_NEGATING_WORDS = {
    "af": r"nie nooit geen niks niemand / sonder nee on\pL{4,}",
    "bg": r"не ням\pL+ никога нищо никой нито / без не\pL+",
    "ca": r"no ningú tampoc / mai res cap ni sense i[nm]\pL{5,}",
    "cs": r"není nejs\pL+ nemá\pL* nebyl\pL* nikdy nic nikdo žádn\pL+ / ne\pL* ani bez",
    "da": r"ikke aldrig ingen intet ingenting / hverken uden nej u\pL{5,}",
    "de": r"nichts? kein\pL* nie niemals niemand\pL* / nirgend\pL+ weder ohne nein kaum nur erst un\pL{4,} \pL+los\pL*",
    "el": r"δεν μην / δε μη όχι ποτέ τίποτα καν[εέ]\pL+ καμία ούτε χωρίς",
    "en": r"not never nothing nobody cannot \pL+n\s?(?:['’]|&apos;)t / no none nowhere neither nor without hardly only "
    r"non un\pL{3,} i[nm]\pL{3,}(?:ble|ent|ct) \pL+less fail\pL* lack\pL* dis\pL{4,} refus\pL+ yet dont cant",
    "es": r"no nunca jamás nadie tampoco / nada ning[uú]n\pL* ni sin i[nm]\pL{5,} des\pL{5,}",
    "et": r"ei pole polnud ärge / mitte ära ega ilma pol[de]\pL+ \pL+mat[au]\pL*",
    "fi": r"e[int] emme ette eivät älä / ei[kv]\pL+ e[nt]kä ettei\pL* älk\pL+ ilman epä\pL+",
    "fr": r"pas jamais rien aucune? / ne n['’]\pL+ non ni sans personne plus i[nm]\pL{5,}",
    "hi": "नहीं / न ना मत बिना",
    "hr": r"ne nije nis[aimtu]\pL* neć\pL+ nikada? ništa nitko / ni niti bez ne\pL+",
    "hu": r"nem ne nincs\pL* soha\pL* / sem se sincs\pL* semmi\pL* senki\pL* nélkül\pL* \pL+t[ae]l[ae]n\pL*",
    "id": "tidak tak bukan jangan / belum tanpa tiada",
    "is": r"ekki aldrei ekkert / eng\pL+ hvorki án nei ó\pL{4,}",
    "it": r"non niente nessun[oa]? / no mai nulla né neanche nemmeno senza i[nm]\pL{5,}",
    "lt": r"nėra niekada / ne\pL* nė niek\pL+ be",
    "lv": r"nav nekad / ne\pL* nē bez",
    "nl": r"niets? geen nooit niemand / nergens noch zonder nee niks on\pL{4,}",
    "no": r"ikke ikkje aldri ingen ingenting / intet h?verken ut[ae]n nei u\pL{5,}",
    "pl": r"nie nigdy nic nikt / nie\pL+ żad\pL+ ani bez brak",
    "pt": r"não nunca ninguém / jamais nada nenhum\pL* nem sem i[nm]\pL{5,} des\pL{5,}",
    "ro": r"nu n-\pL+ niciodată nimic nimeni / nici\pL* f[aă]r[aă] ne\pL{4,}",
    "ru": r"не никогда ничего никто нельзя / нет ни без не\pL+",
    "sk": r"nie nemá\pL* nebol\pL* nikdy nič nikto žiad\pL+ / ne\pL+ ani bez",
    "sl": r"ne ni nis\pL+ nim\pL+ nikoli nič nihče / noben\pL* niti brez ne\pL+",
    "sv": r"inte aldrig ing[ea]\pL* / ej varken utan nej o\pL{5,}",
    "uk": r"не ніколи нічого ніхто / ні без не\pL+",
    "vi": "không chẳng đừng / chưa",
}


def _any_word(words: str) -> str:
    return rf"(?i)(?:^|[^\pL\pM])(?:{'|'.join(words.split())})(?:[^\pL\pM]|$)"


# For each language: a plain negation, and anything that may answer one.
NEGATIONS = {
    code: (_any_word(words.partition("/")[0]), _any_word(words.replace("/", "")))
    for code, words in _NEGATING_WORDS.items()
} | {
    "ja": ("[^けり]ません|[^な]りません|[はでもが]な(?:い|かっ)", "な[いかくけさよ。！]|ません|[ずぬ無不非未]"),
    "ko": ("않|없|못", "않|없|못|아[니닌닙]|안|[마말모몰불무]"),
    "zh": ("不[是会會能要]|[没沒]有", "[不没沒无無未别別非勿否]"),
}
