"""How each family of models is told which language to translate into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from data_prep.errors import InputError
from data_prep.languages import language_code, parse_language
from nmt_curriculum.options.pretrained import PretrainedOptions

Languages = tuple[str, str]
# Where models and corpora commonly name one thing in two ways that the standards keep apart.
SAME_LANGUAGE, SAME_SCRIPT = {"no": "nb", "tl": "fil"}, {"Kore": "Hang"}


@dataclass(frozen=True)
class Prompt:
    """The model reads ``before``, the source, its end symbol and ``after``; its decoder reads ``start`` and the target.

    ``text`` is the part of ``before`` that a user of the stock tokenizer has to put before the source.
    """

    before: list[int]
    after: list[int]
    start: list[int]
    text: str = ""


def _name(spelling: str) -> str:
    language = parse_language(language_code(spelling))
    return language.language_name() if language else spelling


def _language(spelling: str) -> str:
    return SAME_LANGUAGE.get(code := language_code(spelling), code)


def matching_code(spelling: str, codes: Iterable[str]) -> str | None:
    """A model's code for a language, such as ``deu_Latn`` or ``de_DE`` for ``de``."""
    codes = sorted(codes, key=lambda code: (len(code), code))
    if spelling in codes:
        return spelling
    same = [code for code in codes if _language(code.partition("_")[0]) == _language(spelling)]
    language = parse_language(spelling)
    script = (language and language.maximize().script) or ""
    in_script = [code for code in same if code.endswith((f"_{script}", f"_{SAME_SCRIPT.get(script)}"))]
    without_script = [code for code in same if len(code.partition("_")[2]) != 4]
    return next(iter(in_script + without_script), None)


def _code(model: str, spelling: str, codes: Sequence[str]) -> str:
    if code := matching_code(spelling, codes):
        return code
    shown = ", ".join(sorted(codes, key=lambda code: (code[:1] != spelling[:1], code))[:12])
    raise InputError(
        f"{model} lacks {_name(spelling)} ({spelling}). Choose another model, or name two of its {len(codes)} "
        f"languages, such as {shown}, with --model-langs SOURCE TARGET."
    )


def _language_codes(tokenizer: Any) -> list[str]:
    """Of M2M100, NLLB and mBART. NLLB has them only as special tokens."""
    return list(getattr(tokenizer, "lang_code_to_id", None) or map(str, tokenizer.extra_special_tokens))


def _is_one_language(spelling: str | None) -> bool:
    """OPUS-MT also names groups: ``gem``, ``mul``, ``ROMANCE``, ``de+nl``."""
    if not (spelling and spelling.isalpha() and len(spelling) <= 3 and parse_language(spelling)):
        return False
    return not _name(spelling).endswith("languages")


def _marian_text(model: str, tokenizer: Any, languages: Languages) -> str:
    own = tokenizer.source_lang, tokenizer.target_lang
    targets = [token[2:-2] for token in tokenizer.supported_language_codes]
    for side, theirs, wanted in zip(("from", "into"), own, languages, strict=True):
        if _is_one_language(theirs) and not (side == "into" and targets) and not matching_code(wanted, [theirs]):
            raise InputError(
                f"{model} translates {side} {_name(theirs)}, and not {side} {_name(wanted)} ({wanted}). Choose another "
                "model, or give its own languages with --model-langs SOURCE TARGET to adapt it all the same."
            )
    return f">>{_code(model, languages[1], targets)}<< " if targets else ""


def _t5_text(model: str, config: Any, languages: Languages) -> str:
    source, target = map(language_code, languages)
    tasks = getattr(config, "task_specific_params", None) or {}
    known = {name: task.get("prefix", "") for name, task in tasks.items() if name.startswith("translation_")}
    usual = f"translate {_name(source)} to {_name(target)}: "
    if known and f"translation_{source}_to_{target}" not in known:
        pairs = (" to ".join(map(_name, name.removeprefix("translation_").split("_to_"))) for name in known)
        raise InputError(
            f"{model} lacks {_name(source)} to {_name(target)}: it translates {', '.join(pairs)}. "
            f"Choose another model, or teach it this pair with --source-prefix {usual!r}."
        )
    return known.get(f"translation_{source}_to_{target}", usual)


def _around_the_end(ids: list[int], end: int) -> tuple[list[int], list[int]]:
    return ids[: ids.index(end)], ids[ids.index(end) + 1 :]


def _prompt(tokenizer: Any, config: Any, text: str) -> Prompt:
    """The tokenizer shows where its language tokens go, by what it makes of a text that is empty."""
    before, after = _around_the_end(tokenizer(text.strip())["input_ids"], tokenizer.eos_token_id)
    first, last = _around_the_end(tokenizer(text_target="")["input_ids"], tokenizer.eos_token_id)
    # The first mBART moves the target's last token, its language, to the front.
    return Prompt(before, after, last or [config.decoder_start_token_id, *first], text)


def choose_prompts(
    model: str, tokenizer: Any, config: Any, languages: Languages, options: PretrainedOptions
) -> tuple[Prompt, Prompt | None]:
    """For the pair, and for its reverse if the model has that. The tokenizer is left set to the pair."""
    if options.model_langs:
        languages = options.model_langs[0], options.model_langs[1]
    text = options.source_prefix
    if text and not text.endswith(" "):
        text += " "
    if hasattr(tokenizer, "src_lang"):
        source, target = (_code(model, language, _language_codes(tokenizer)) for language in languages)
        tokenizer.src_lang, tokenizer.tgt_lang = target, source
        reverse = _prompt(tokenizer, config, "")
        tokenizer.src_lang, tokenizer.tgt_lang = source, target
        return _prompt(tokenizer, config, text or ""), reverse
    if text is None and hasattr(tokenizer, "supported_language_codes"):
        text = _marian_text(model, tokenizer, languages)
    elif text is None:
        text = _t5_text(model, config, languages) if config.model_type.endswith("t5") else ""
    return _prompt(tokenizer, config, text), None
