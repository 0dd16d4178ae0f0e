import pytest

from nmt_curriculum.evaluation import score

TEXTS = {
    "zh": ("zho_Hans cmn Chinese zh_TW yue_Hant", "我们明天早上去图书馆看书", "我们明天下午去图书馆看书", "tok:zh"),
    "ja": ("jpn jpn_Jpan Japanese", "私は明日図書館へ行きます", "私は今日図書館へ行きます", "tok:char"),
    "th": ("tha tha_Thai", "ฉันชอบกินข้าวผัด", "ฉันชอบกินข้าวมัน", "tok:char"),
    "de": ("deu_Latn tgt", "Wir gehen morgen früh ins Kino.", "Wir gehen morgen früh ins Bad.", "tok:13a"),
}


@pytest.mark.parametrize("code", TEXTS)
def test_bleu_is_the_same_however_the_language_is_spelt(code):
    spellings, output, reference, tokeniser = TEXTS[code]
    expected = score([output], [reference], code)
    assert expected["bleu"] > 40 and tokeniser in expected["bleu_signature"]
    assert all(score([output], [reference], spelling) == expected for spelling in spellings.split())
