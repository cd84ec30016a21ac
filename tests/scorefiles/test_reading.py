"""Files as people save them give the clean file's data, or a message that names the cause."""

import csv

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

import simstudy as ss
from simstudy.equating.scale import Scale
from simstudy.scorefiles.layout import ReadKeywords, ReadOptions

from support import responses

MATRIX = responses(np.random.default_rng(1), (150,), 14).astype(int)
ITEMS = pd.DataFrame(MATRIX, columns=[f"q{j}" for j in range(1, 11)] + ["a1", "a2", "a3", "a4"])
ROWS = pd.DataFrame({"score": MATRIX[:, :10].sum(axis=1), "anchor": MATRIX[:, 10:].sum(axis=1)})
PEOPLE = {"ID": [f"S{i}" for i in range(150)], "name": ["José O'Neil", "Lee, Ann", "Bo"] * 50}
SHAPES = {
    "counts": ROWS.value_counts().reset_index(),
    "half points": pd.DataFrame(PEOPLE).join(ROWS / 2),
    "responses": pd.DataFrame(PEOPLE).join(ITEMS).assign(age=np.arange(150) % 9 + 14),
}


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def titled(frame):
    padding = ";" * (frame.shape[1] - 1)
    return f"Results, form 2{padding}\nYear;2024\n{padding}\n" + text(frame, sep=";", decimal=",")


def r_table(frame, sep=" "):
    options = {"index_label": False, "quoting": csv.QUOTE_NONNUMERIC}
    return frame.rename(index=lambda i: str(i + 1)).to_csv(sep=sep, **options)


SAVED = {
    "plain": text,
    "tabs": lambda frame: text(frame, sep="\t"),
    "decimal commas": lambda frame: text(frame, sep=";", decimal=","),
    "bom": lambda frame: text(frame).encode("utf-8-sig"),
    "utf-16": lambda frame: text(frame, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "cp1252": lambda frame: text(frame, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda frame: text(frame, lineterminator="\r"),
    "blank rows": lambda frame: "\n" + text(frame).replace("\n", "\n\n,,\n", 4) + "\n \n",
    "title": titled,
    "upper case": lambda frame: text(frame.rename(columns=str.upper)),
    "stray spaces": lambda frame: text(frame, sep=";").replace(";", " ; "),
    "all quoted": lambda frame: text(frame, quoting=csv.QUOTE_ALL),
    "trailing separators": lambda frame: text(frame).replace("\n", ",\n"),
    "write.csv": lambda frame: frame.to_csv(quoting=csv.QUOTE_NONNUMERIC),
    "write.table": r_table,
    "write.table with tabs": lambda frame: r_table(frame, "\t"),
    "aligned": lambda frame: frame.drop(columns="name", errors="ignore").to_string(index=False),
    "reordered": lambda frame: text(frame.iloc[::-1, ::-1]),
}


def save(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def assert_clean(data, shape):
    expected = np.zeros((11, 5))
    np.add.at(expected, (ROWS.score, ROWS.anchor), 1)
    assert_array_equal(data["q"].counts[0], expected)
    assert data.scales["x"] == (Scale(0, 5, 0.5) if shape == "half points" else Scale(0, 10))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("way", SAVED)
def test_text_files(tmp_path, shape, way):
    path = save(tmp_path / "data.txt", SAVED[way](SHAPES[shape]))
    assert_clean(ss.read("neat", path, path), shape)


@pytest.mark.parametrize("shape", SHAPES)
def test_other_formats_and_data_in_memory(tmp_path, shape):
    frame = SHAPES[shape]
    frame.to_parquet(tmp_path / "d.parquet")
    frame.to_excel(tmp_path / "d.xlsx", startrow=3, startcol=1, index=False)
    frame.astype(str).to_excel(tmp_path / "text.xlsx")
    labels = {"q1": {0: "wrong", 1: "right"}} if shape == "responses" else None
    pyreadstat.write_sav(frame, tmp_path / "d.sav", variable_value_labels=labels)
    for source in (*tmp_path.iterdir(), frame):
        assert_clean(ss.read("neat", source, source), shape)


def test_arrays_and_series():
    expected = np.bincount(ROWS.score)
    scores = ROWS.score
    for source in (
        scores,
        scores.to_numpy(),
        list(scores),
        scores.value_counts(),
        MATRIX[:, :10] == 1,
    ):
        assert_array_equal(ss.read("eg", source, source)["x"].counts[0], expected)
    assert_array_equal(ss.read("sg", ROWS.to_numpy())["xy"].frequencies(0)[0], expected)


def test_files_with_no_header_or_numbered_items(tmp_path):
    numbered = pd.DataFrame(MATRIX[:, :10], columns=range(1, 11))
    for content in text(ROWS.score, header=False), text(numbered, header=False), text(numbered):
        path = save(tmp_path / "d.csv", content)
        assert_array_equal(ss.read("eg", path, path)["x"].counts[0], np.bincount(ROWS.score))


def test_one_column_with_decimal_commas(tmp_path):
    path = save(tmp_path / "d.csv", text(ROWS.score / 2, sep=";", decimal=","))
    assert_array_equal(ss.read("eg", path, path)["x"].counts[0], np.bincount(ROWS.score))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_large_file_is_read_as_a_small_one_is(tmp_path, monkeypatch, shape):
    monkeypatch.setattr("simstudy.scorefiles.formats._SMALL_FILE", 0)
    for way in "blank rows", "title", "write.table":
        path = save(tmp_path / "data.txt", SAVED[way](SHAPES[shape]))
        assert_clean(ss.read("neat", path, path), shape)


def test_options_name_the_columns(tmp_path):
    frame = SHAPES["counts"].set_axis(["Punkte", "Anker", "Anzahl"], axis=1)
    path, names = (
        save(tmp_path / "d.csv", titled(frame)),
        {"score_column": "punkte", "anchor_column": "Anker"},
    )
    assert_clean(ss.read("neat", path, path, **names, count_column="Anzahl"), "counts")
    with pytest.raises(ss.InputError, match='"Anzahl" may hold counts'):
        ss.read("neat", path, path, **names)
    with pytest.raises(ss.InputError, match="--score-column and --anchor-column"):
        ss.read("neat", path, path)


def changed(frame, row, column, value):
    frame = frame.astype(object)
    frame.loc[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "options", "complaint"),
    [
        (
            changed(ROWS, 3, "score", 99),
            {"range_x": (0, 10), "range_y": (0, 10)},
            "row 5, column score: the score 99 is outside",
        ),
        (changed(ROWS, 3, "score", 99), {}, "row 5, column score: the score 99 is far"),
        (changed(ROWS, 3, "score", -9), {}, "row 5, column score: the score -9 is far"),
        (changed(ROWS, 3, "score", 2.5), {}, "row 5, column score: the score 2.5 is not a step"),
        (changed(ROWS, 3, "anchor", "NA"), {}, "row 5, column anchor: the score is missing"),
        (changed(ROWS, 0, "score", "abs"), {}, 'row 2, column score: "abs" is not a number'),
        (ROWS, {"internal": True}, r"row \d+, column anchor: the score \d is above the total"),
        (changed(SHAPES["counts"], 2, "count", -4), {}, "row 4, column count: the count -4 must"),
        (
            changed(SHAPES["counts"], 2, "count", "1.000"),
            {},
            'row 4, column count: "1.000" is ambiguous',
        ),
        (changed(ITEMS, 7, "q3", 9), {}, "row 9, column q3: the response 9 is not 0 or 1"),
        (ITEMS.assign(q3=ITEMS.q3 + 2), {}, "column q3: the response . is not 0 or 1"),
        (ITEMS.assign(female=ITEMS.q1), {}, '"female" may be an item'),
        (ITEMS.iloc[:, :10], {}, "--anchor-items"),
        (ITEMS, {"range_x": (0, 12)}, "has 10 items for x"),
        (ROWS.iloc[:0], {}, "no numbers"),
    ],
)
def test_refusals_name_file_row_and_value(tmp_path, frame, options, complaint):
    path = save(tmp_path / "bad.csv", text(frame))
    with pytest.raises(ss.InputError, match=rf"bad\.csv.*{complaint}"):
        ss.read("neat", path, path, **options)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("score,anchor\n3,1\n12,5,4\n7,2\n", "row 3.*decimal mark"),
        ("id score anchor\n1 3 1\n2 4\n3 7 2\n", "row 3.*too few cells"),
        ("score,anchor\n" + "3,1\n" * 400 + "4,1,9\n", "row 402"),
        ("score,Score,anchor\n3,1,1\n4,2,2\n", 'two columns named "score"'),
        (bytes(range(256)) * 9, "text file|no numbers|not a table"),
    ],
    ids=range(5),
)
def test_malformed_text(tmp_path, content, complaint):
    path = save(tmp_path / "bad.csv", content)
    with pytest.raises(ss.InputError, match=complaint):
        ss.read("neat" if "anchor" in str(content) else "eg", path, path)


def test_missing_responses_follow_the_rule_and_are_counted(tmp_path):
    frame = SHAPES["responses"].astype(object)
    frame.loc[0, list(ITEMS)] = ""
    frame.loc[[1, 2], "q2"] = "NA", ""
    path = save(tmp_path / "d.csv", text(frame) + "\n")
    data = ss.read("neat", path, path)
    expected = MATRIX[1:].copy()
    expected[:2, 1] = 0
    assert_array_equal(data["p"].responses.matrix(0), expected)
    said = " ".join(data.notes)
    assert "2 missing responses in 2 rows count as wrong; 1 rows with no responses" in said
    assert "1 empty rows skipped" in said
    assert "not using ID, name, age" in said


def test_constant_and_reversed_items_are_named():
    notes = " ".join(ss.read("eg", ITEMS.assign(q4=1, q7=1 - ITEMS.q7), ITEMS).notes)
    assert "Everyone answered q4 alike" in notes
    assert "negatively with q7" in notes


@pytest.mark.parametrize(
    ("scores", "given", "expected"),
    [
        (200 + 10 * ROWS.score, None, Scale(200, 300, 10)),
        (200 + 10 * ROWS.score, (200, 800), Scale(200, 800, 10)),
        (ROWS.score + 0.5, None, Scale(0.5, 10.5)),
        (ROWS.score / 10, None, Scale(0, 1, 0.1)),
        ([2, 4, 6, 10, 12, 4], None, Scale(2, 12)),
    ],
)
def test_ranges_and_steps_are_inferred_and_said_to_be(scores, given, expected):
    data = ss.read("eg", scores, scores, range_x=given)
    assert data.scales["x"] == expected
    assert any("of x" in note and "inferred" in note for note in data.notes)


def lines(text):
    return text.replace(" / ", "\n") + "\n"


@pytest.mark.parametrize(
    ("design", "content", "complaint"),
    [
        ("eg", "group,score,n / F,0,3 / F,1,10 / M,0,4 / M,1,12", '"n" may hold counts'),
        ("eg", "Mark,Total / 0,3 / 1,10 / 2,10 / 3,18", '"Mark" may list the scores'),
        ("sg", "score,x,y / 1,3,5 / 2,10,12 / 3,3,5 / 4,18,19", '"score" may'),
        ("eg", "score / 3 / 4 / 5 / 6 / 7 / 8 / 98 / 99", "98 is far"),
        ("eg", "score / -9 / -8 / 0 / 1 / 2 / 3 / 4 / 5", "-9 is far"),
        ("eg", "score / -1 / 0 / 1 / 2 / 3 / 4 / 5", "-1 is far"),
        ("eg", "q1,q2,q3,wave2 / 1,0,1,0 / 0,0,1,1 / 1,1,1,0", '"wave2" may be an item'),
        ("eg", "id,score / 1,3 / 2,5 / 3,5 / Max,20", "row 5.*labels a summary"),
        ("eg", "id,score / A,3 / B,5 / C,5 / Mean,4", "labels a summary"),
        ("eg", 'score / "1,000" / "1,010" / "1,020"', "ambiguous"),
        ("eg", "id;score / 1;950 / 2;1.000 / 3;1.500", "ambiguous"),
        ("eg", "id,raw,total / 1,12,20 / 2,15,20 / 3,9,20", "do not vary"),
    ],
)
def test_what_could_be_misread_is_refused(tmp_path, design, content, complaint):
    path = save(tmp_path / "d.csv", lines(content))
    with pytest.raises(ss.InputError, match=complaint):
        ss.read(design, *[path] * (2 if design == "eg" else 1))


@pytest.mark.parametrize(
    ("content", "scores"),
    [
        ("score,n / 0,1 / 1,2 / 2,1", [0, 1, 1, 2]),
        ("n,score / 1,0 / 2,1 / 3,1 / 4,2", [0, 1, 1, 2]),
        ("ID,1,2,3,4 / 101,1,0,1,1 / 102,0,0,1,0 / 103,1,1,0,0", [1, 2, 3]),
        ('"","x" / "1",3 / "2",5 / "3",5', [3, 5, 5]),
        ('"","Var1","Freq" / "1","3",1 / "2","5",2', [3, 5, 5]),
        ("X,q1,q2,q3 / 1,1,0,1 / 2,0,0,1 / 3,0,1,0 / 4,1,1,1", [1, 1, 2, 3]),
        ("name,score / Max,3 / Ann,5 / Bo,5", [3, 5, 5]),
        ("id score / 1 3,0 / 2 5,0 / 3 5,0", [3, 5, 5]),
    ],
)
def test_what_is_clear_is_read(tmp_path, content, scores):
    path = save(tmp_path / "d.csv", lines(content))
    assert sorted(ss.read("eg", path, path)["y"].scores()) == scores


def test_one_file_can_hold_both_groups(tmp_path):
    path = save(tmp_path / "d.csv", lines("score,new,old / 0,3,1 / 1,4,5 / 2,1,2"))
    data = ss.read("eg", path, path, count_column="new,old")
    assert [data[form].counts[0].tolist() for form in "xy"] == [[3, 4, 1], [1, 5, 2]]
    assert "same file" in " ".join(ss.read("eg", path, path, count_column="new").notes)


def test_every_item_pattern_must_match():
    with pytest.raises(ss.InputError, match='no column matching "q99"'):
        ss.read("neat", ITEMS, ITEMS, anchor_items="q1,q2,q99")
    assert ss.read("neat", ITEMS, ITEMS, items="q*").scales["anchor"] == Scale(0, 4)


def test_every_field_of_the_layout_is_a_typed_and_documented_keyword():
    assert list(ReadKeywords.__annotations__) == list(ReadOptions.model_fields)
    for name in ReadOptions.model_fields:
        assert f" {name}: " in ss.read.__doc__


def test_a_misspelt_keyword_gets_a_suggestion():
    with pytest.raises(ss.InputError, match='did you mean "anchor_column"'):
        ss.read("neat", ROWS, ROWS, anchor_colum="anchor")
