"""One set of language codes, whatever a model or a recipe calls a language."""

import re

_TAG = re.compile(r"(?P<language>[a-z]{2,3})(?:[-_](?P<script>[a-z]{4}))?(?:[-_](?:[a-z]{2}|[0-9]{3}))?")


def _table(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# From the ISO 639-3 code tables (iso639-3.sil.org), with the bibliographic codes of ISO 639-2.
_TWO_LETTERS = _table("""
    aar:aa abk:ab afr:af aka:ak alb:sq amh:am ara:ar arg:an arm:hy asm:as ava:av ave:ae aym:ay aze:az bak:ba bam:bm
    baq:eu bel:be ben:bn bis:bi bod:bo bos:bs bre:br bul:bg bur:my cat:ca ces:cs cha:ch che:ce chi:zh chu:cu chv:cv
    cor:kw cos:co cre:cr cym:cy cze:cs dan:da deu:de div:dv dut:nl dzo:dz ell:el eng:en epo:eo est:et eus:eu ewe:ee
    fao:fo fas:fa fij:fj fin:fi fra:fr fre:fr fry:fy ful:ff geo:ka ger:de gla:gd gle:ga glg:gl glv:gv gre:el grn:gn
    guj:gu hat:ht hau:ha hbs:sh heb:he her:hz hin:hi hmo:ho hrv:hr hun:hu hye:hy ibo:ig ice:is ido:io iii:ii iku:iu
    ile:ie ina:ia ind:id ipk:ik isl:is ita:it jav:jv jpn:ja kal:kl kan:kn kas:ks kat:ka kau:kr kaz:kk khm:km kik:ki
    kin:rw kir:ky kom:kv kon:kg kor:ko kua:kj kur:ku lao:lo lat:la lav:lv lim:li lin:ln lit:lt ltz:lb lub:lu lug:lg
    mac:mk mah:mh mal:ml mao:mi mar:mr may:ms mkd:mk mlg:mg mlt:mt mon:mn mri:mi msa:ms mya:my nau:na nav:nv nbl:nr
    nde:nd ndo:ng nep:ne nld:nl nno:nn nob:nb nor:no nya:ny oci:oc oji:oj ori:or orm:om oss:os pan:pa per:fa pli:pi
    pol:pl por:pt pus:ps que:qu roh:rm ron:ro rum:ro run:rn rus:ru sag:sg san:sa sin:si slk:sk slo:sk slv:sl sme:se
    smo:sm sna:sn snd:sd som:so sot:st spa:es sqi:sq srd:sc srp:sr ssw:ss sun:su swa:sw swe:sv tah:ty tam:ta tat:tt
    tel:te tgk:tg tgl:tl tha:th tib:bo tir:ti ton:to tsn:tn tso:ts tuk:tk tur:tr twi:tw uig:ug ukr:uk urd:ur uzb:uz
    ven:ve vie:vi vol:vo wel:cy wln:wa wol:wo xho:xh yid:yi yor:yo zha:za zho:zh zul:zu
""")
# A macrolanguage's standard forms go by its name. Other members, such as Egyptian Arabic, keep their own.
_MACROLANGUAGES = _table("""
    als:sq arb:ar ayr:ay azj:az cmn:zh ekk:et fuv:ff gaz:om gug:gn khk:mn kmr:ku knc:kr kng:kg kpv:kv lvs:lv nb:no
    npi:ne ory:or pbt:ps pbu:ps pes:fa plt:mg prs:fa quy:qu quz:qu src:sc sro:sc swh:sw uzn:uz ydd:yi zsm:ms zyb:za
""")
_OTHER_NAMES = _table("bh:bho fil:tl in:id iw:he ji:yi jw:jv mo:ro")


def language_code(label: str) -> str:
    """ISO 639-1 where there is such a code, else ISO 639-3: `eng_Latn` is `en`, and `cmn_Hans` and `zh-CN` are `zh`.

    A label that is no language tag only loses its capitals.
    """
    name = _name(label)
    tag = _TAG.fullmatch(name)
    if tag is None:
        return name
    if name == "als":  # lid.176 follows Wikipedia, where this is Alemannic. With a script it is ISO's Tosk Albanian.
        return "gsw"
    code = _TWO_LETTERS.get(tag["language"], tag["language"])
    return _MACROLANGUAGES.get(code) or _OTHER_NAMES.get(code, code)


def script_code(label: str) -> str | None:
    """The ISO 15924 code of the script that a label names, such as `Latn` in `eng_latn`."""
    tag = _TAG.fullmatch(_name(label))
    return tag["script"].title() if tag and tag["script"] else None


def chinese_script(label: str) -> str | None:
    """`Hans` or `Hant`, if a label names one of them."""
    return script if (script := script_code(label)) in ("Hans", "Hant") else None


def _name(label: str) -> str:
    return label.strip().lower().removeprefix("__label__")
