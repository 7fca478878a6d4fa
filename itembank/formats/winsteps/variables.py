"""Winsteps' control variables: those we follow, those we refuse, and those that change nothing."""

import re

from cat.errors import InputError, Problem, suggest


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


FOLLOWED = _names(
    """CODES DATA IAFILE IDELETE IDFILE IFILE ILFILE INUMB IREFER ISGROUPS ITEM1 KEYSCR MISSCORE
    NAME1 NAMLEN NEWSCORE NI PDELETE PDFILE RESCORE SAFILE SFILE STKEEP UANCHOR UIMEAN USCALE
    XWIDE"""
)
# Each with the values at which it changes nothing, besides a blank.
_NO = ("N", "NO", "0")
REFUSED: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(
        _names(
            """ALPHANUM CODERANGE DELIMITER EDFILE EQFILE FORMAT ISELECT ISRANGE IWEIGHT MFORMS
            PAFILE PSELECT PWEIGHT SAIFILE SDELETE SDFILE SFUNCTION SPFILE UPMEAN"""
        ),
        (),
    ),
    **dict.fromkeys(
        _names(
            """ANCESTIM CMLE CUTHI CUTLO GRPFROM IANCHQU IDELQU IDROPEXTREME KEYFROM MODFROM PAIRED
            PANCHQU PDELQU PDROPEXTREME REALSE RESFROM SAITEM SANCHQU SDELQU STBIAS TARGET"""
        ),
        _NO,
    ),
    "EXTRSC": ("0.3", ".3", "0.30"),
    "MODELS": ("R",),
    "PIVOT": ("0",),
}
# These steer only what Winsteps prints, or when it stops iterating.
PASSED_OVER = _names(
    """AGREEFILE AGREEGROUP ASCII ASYMPTOTE BATCH BOXSHOW BYITEM CATREF CFILE CHART CHISQUARE CLFILE
    CMATRIX CONVERGE CSV CURVES DATESHOW DIF DISCRIMINATION DISFILE DISOPTION DISTRT DPF EFILE
    ESTMULT ETYPE FITHIGH FITI FITLOW FITP FORMFD FRANGE G0ZONE G1ZONE GRFILE GUFILE HEADER HIADJ
    HLINES ICORFILE IMAP IPMATRIX ISFILE ISORT ISUBTOTAL ITEM ITLEN LCONV LINELENGTH LOCAL LOGFILE
    LOWADJ MATRIX MAXPAGE MHSLICE MJMLE MNSQ MPROX MRANGE NAMLMP NORMAL OSORT OUTFIT PCORFILE
    PERSON PFILE PMAP PRCOMP PSORT PSUBTOTAL PTBISERIAL PVALUE QUOTED RCONV RFILE RMSR SCOREFILE
    SICOMPLETE SIEXTREME SIFILE SIMEASURE SINUMBER SIRESAMPLE SISEED STEPT3 SUBSETS SVDFILE T1I#
    T1P# TABLES TCCFILE TFILE TITLE TOTALSCORE TRPOFILE UASCALE UCOUNT UDECIMALS W300 WEBFONT
    WHEXACT XFILE"""
)
_SPELLINGS = {
    "COD": "CODES",
    "CODE": "CODES",
    "DA": "DATA",
    "DAT": "DATA",
    "DISTRACTOR": "DISTRT",
    "EXTRSCORE": "EXTRSC",
    "GROUPS": "ISGROUPS",
    "GRPFRM": "GRPFROM",
    "ITEMS": "ITEM",
    "KEY": "KEY1",
    "KEYFRM": "KEYFROM",
    "KEYSCORE": "KEYSCR",
    "LINLEN": "LINELENGTH",
    "MISSING-SCORED": "MISSCORE",
    "MODFRM": "MODFROM",
    "MUCON": "MJMLE",
    "NAMELENGTH": "NAMLEN",
    "PERSONS": "PERSON",
    "RESFRM": "RESFROM",
    "SEPARATOR": "DELIMITER",
    "STEPKEEP": "STKEEP",
    "STRKEEP": "STKEEP",
    "STRUCTUREKEEP": "STKEEP",
    "UMEAN": "UIMEAN",
}
_KNOWN = {name: name for name in (*FOLLOWED, *REFUSED, *PASSED_OVER)} | _SPELLINGS
_FAMILIES = re.compile(r"KEY[1-9]\d?|IVALUE\S|@.+")


def full_name(written: str) -> str:
    """The variable that a name stands for. Any start of one will do, if it leaves no doubt."""
    name = written.upper()
    if name in _KNOWN or _FAMILIES.fullmatch(name):
        return _KNOWN.get(name, name)
    meant = sorted({full for spelling, full in _KNOWN.items() if spelling.startswith(name)})
    if len(meant) == 1 or (meant and set(meant) <= set(PASSED_OVER)):
        return meant[0]
    if meant:
        message = f"{name}= could be {' or '.join(meant)}."
        raise InputError(Problem(message, "Spell it out.", code="ambiguous_input"))
    remedy = "If it only steers Winsteps' reports, put ; before it."
    if (hint := suggest(name, _KNOWN)).endswith("?"):
        remedy = f"{hint} {remedy}"
    message = f"{name}= is not a control variable that we know."
    raise InputError(Problem(message, remedy, code="unknown_key"))
