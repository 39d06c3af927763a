import io
import json
import re

import numpy as np
import pytest
from hypothesis import given, settings

from tests.env.damage import damaged_files
from trigon_env import deal_layout
from trigon_env.files import text_files
from trigon_env.formats import deal_files
from trigon_env.formats.deal_files import read_deals
from trigon_env.formats.layouts import layout_of
from trigon_env.formats.records import FORMAT

LAYOUTS = [deal_layout(deal) for deal in range(3)]
FIRST = LAYOUTS[0]
LINES = "".join(json.dumps(layout) + "\n" for layout in LAYOUTS)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("deals") / "deals.json"

    def layouts_in(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [layout_of(deck) for deck in read_deals(path)]

    return layouts_in


def in_solvitaire_form(layout):
    """As lonelybot prints it: a pile a line, and a foundation key."""
    piles = [[card[0] + card[1].lower() for card in c[:-1]] + c[-1:] for c in layout["columns"]]
    fields = {"tableau piles": piles, "stock": layout["stock"][::-1], "foundation": [[]] * 4}
    return json.dumps(fields).replace('"T', '"10').replace("], ", "],\n")


def with_symbols(text):
    return re.sub(r'([CDHS])"', lambda suit: "♣♦♥♠"["CDHS".index(suit[1])] + '\ufe0f"', text)


def test_one_layout_gives_one_checked_deck(tmp_path):
    path = tmp_path / "deal.json"
    path.write_text(json.dumps(FIRST, indent=2))
    decks = read_deals(path)
    assert (decks.shape, decks.dtype, decks.flags.writeable) == ((1, 52), np.int8, True)
    assert layout_of(decks[0]) == FIRST


FORMS = {
    "lines": LINES,
    "array": json.dumps(LAYOUTS),
    "indented array": json.dumps(LAYOUTS, indent=2),
    "wrapped": "\n".join(json.dumps({"pysol": 2**65, "layout": one}) for one in LAYOUTS),
    "labelled": "\n".join(json.dumps({"note": 'a ] or a " [', **one}) for one in LAYOUTS),
    "solvitaire": "\n".join(map(in_solvitaire_form, LAYOUTS)),
    "tens": LINES.replace('"T', '"10'),
    "numbered ranks": re.sub(
        '"([AJQK])', lambda rank: f'"{"_A_________JQK".index(rank[1])}', LINES
    ),
    "deeper labels": "\n".join(json.dumps({"note": [[[[["]"]]]]], **one}) for one in LAYOUTS),
    "records of numbers": "\n".join(
        json.dumps({"format": FORMAT, "version": 1, "rules": "trigon", "deal": n, "moves": []})
        for n in range(3)
    ),
    "lower case": LINES.lower(),
    "upper case": LINES.upper(),
    "suit symbols": with_symbols(LINES),
    "stray spaces": LINES.replace('"', ' "\t').replace(",", "\xa0,"),
    "blank lines": "\n \n" + LINES.replace("\n", "\n\n\t\n"),
    "comments": "# Three deals\n" + LINES.replace("\n", " # next\n"),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "joined files with marks": "".join("\ufeff" + line for line in LINES.splitlines(True)),
    **{
        encoding: with_symbols(LINES).encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_deals(read, form):
    assert read(FORMS[form]) == LAYOUTS


def test_a_dash_reads_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(LINES.encode("utf-16"))))
    assert [layout_of(deck) for deck in read_deals("-")] == LAYOUTS
    with pytest.raises(ValueError, match="standard input holds no deals"):
        read_deals("-")


def test_the_recordings_are_deal_files(read, recordings):
    lines = recordings("pysol_deals")
    assert read("\n".join(map(json.dumps, lines))) == [line["layout"] for line in lines]


def test_a_repeated_card_is_named_with_its_line_and_the_missing_one(read):
    twice, lost = FIRST["stock"][:2]
    with pytest.raises(ValueError, match=r"deals.json, line 5 \(layout 4 of the file\)") as error:
        read(LINES + "\n" + json.dumps(FIRST).replace(lost, twice))
    assert str(error.value).endswith(f"repeated: {twice}; missing: {lost}")


def test_a_fault_in_an_array_has_the_line_of_its_layout(read):
    text = json.dumps([FIRST, FIRST | {"stock": ["0H"]}], indent=1)
    line = text[: text.rindex("{")].count("\n") + 1
    with pytest.raises(ValueError, match=f"line {line} .*in the stock, '0H' is not a card"):
        read(text)


FAULTS = {
    "holds no deals": " []\n",
    "line 2, column 1: .*expecting ',' delimiter": LINES.replace("}", "", 1),
    "line 3, column .*ends too soon": LINES[:-2],
    "line 4, column 1: not valid JSON: expecting value": LINES + "the end",
    "line 4, column 1: .*ends too soon": f"[{LINES}",
    "line 1, column 2: .*double quotes": str(FIRST),
    "line 4: not UTF-8 or UTF-16": LINES.encode() + b"\xff",
    "line 1: a layout is an object .* not 7": "[7]",
    "has no 'stock'": json.dumps({"columns": FIRST["columns"]}),
    "has no 'columns'; its keys are .'colums'": json.dumps(FIRST).replace("columns", "colums"),
    "the stock must be a list": json.dumps(FIRST | {"stock": "AS"}),
    "column 1 has 7 cards, not 1": json.dumps(FIRST | {"columns": FIRST["columns"][::-1]}),
    "'stock' is given twice": json.dumps(FIRST | {"Stock": []}),
    "one of 'layout' and 'columns'": json.dumps(FIRST | {"layout": FIRST}),
    "one of 'columns' and 'tableau piles'": json.dumps(FIRST | {"tableau piles": []}),
    "no card in 'foundation'": json.dumps(FIRST | {"foundation": [[], ["AD"]]}),
    "line 1: the value is nested too deep": "[" * 100_000,
    "line 1: .* 5000 digits": '{"deal": ' + "9" * 5000 + "}",
    "line 1: one value is longer than the limit": json.dumps(
        FIRST | {"note": "x" * text_files.MAX_VALUE_CHARACTERS}
    ),
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_wrong_file_gets_its_cause(read, cause):
    with pytest.raises(ValueError, match=f"deals.json.*{cause}"):
        read(FAULTS[cause])


def test_json_in_another_form_is_told_the_forms_that_are_read(read):
    with pytest.raises(ValueError, match=r'line 1.*"columns".*"tableau piles".*game record'):
        read('["QH", "7H"]')


def test_a_file_is_read_whole_though_the_decoder_sees_a_part_at_a_time(read, monkeypatch):
    monkeypatch.setattr(text_files, "MAX_VALUE_CHARACTERS", 400)
    assert read(LINES * 20) == LAYOUTS * 20
    with pytest.raises(ValueError, match="line 61, column 2: not valid JSON"):
        read(LINES * 20 + "{,")
    with pytest.raises(ValueError, match="line 4: one value is longer"):
        read(LINES + json.dumps({"deals": LAYOUTS * 20}))


def test_a_file_over_the_size_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(deal_files, "MAX_FILE_BYTES", len(LINES))
    assert read(LINES) == LAYOUTS
    with pytest.raises(ValueError, match="larger than the limit"):
        read(LINES + " ")


@settings(max_examples=300)
@given(content=damaged_files([FIRST, {"layout": FIRST}]))
def test_any_file_gives_whole_packs_or_a_clear_error(read, content):
    try:
        layouts = read(content)
    except ValueError as error:
        assert re.fullmatch(r".*deals.json(, line \d+.*: .+| holds no deals)", str(error))
    else:
        assert layouts
        for layout in layouts:
            assert len(set(layout["stock"]).union(*layout["columns"])) == 52
