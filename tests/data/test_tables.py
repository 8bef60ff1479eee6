"""Users' tables, as people save them."""

import csv
import gzip
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lmcore
from lmcore import Columns, Dataset, Item, Task
from lmcore.data.tables.writing import write_table

pytestmark = pytest.mark.filterwarnings("ignore::lmcore.LmcoreWarning")
ROWS = [
    ("Fine, and warm; I liked it", "None"),
    ('She said "no" to the café', "NA"),
    ("Two\nlines of text", "01"),
    ("=SUM(A1) is what it said", "1.0"),
] * 3


def delimited(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    return path


def read(tmp_path, content, name="a.csv", **options):
    (tmp_path / name).write_text(content, encoding="utf-8")
    return lmcore.read_dataset(tmp_path / name, **options)


def found(dataset):
    return [(item.text, item.label) for item in dataset.items]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "top",
    [
        [],
        [("Said", "Judged"), ("text", "label")],
        [("Survey, 2026",), (), (" TEXT ", "Label "), ("", "")],
    ],
)
def test_every_way_of_saving_gives_the_same_rows(delimiter, encoding, top, tmp_path):
    path = delimited(tmp_path / "a.csv", top + ROWS, delimiter, encoding)
    assert found(lmcore.read_dataset(path)) == ROWS


def test_json_parquet_and_xlsx_give_the_same_rows(tmp_path):
    objects = [{"id": n, "Review": text, "class": label} for n, (text, label) in enumerate(ROWS)]
    lines = "".join(json.dumps(row) + "\n" for row in objects)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.replace('"1.0"', "1.0").encode()))
    (tmp_path / "b.json").write_text(json.dumps(objects, indent=1))
    (tmp_path / "c.json").write_text(json.dumps(dict(enumerate(objects))))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(objects), tmp_path / "d.parquet")
    write_table(tmp_path / "e.xlsx", objects)
    assert [found(lmcore.read_dataset(path)) for path in tmp_path.iterdir()] == [ROWS] * 5


@given(
    st.lists(st.text('ab ,;"\n中', min_size=1).map(lambda t: f"x {t} y"), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
)
def test_whatever_a_spreadsheet_quotes_comes_back(tmp_path_factory, texts, delimiter):
    rows = [(text, "ab"[n % 2]) for n, text in enumerate(texts)]
    path = delimited(tmp_path_factory.mktemp("t") / "a.csv", [("text", "label"), *rows], delimiter)
    assert found(lmcore.read_dataset(path)) == rows


def test_stray_quotes_swallow_no_rows(tmp_path):
    texts = ['" He left , she said', "No one came", 'It was over "', '" Yes " he said']
    content = "sentence\tlabel\n" + "".join(f"{text}\t{n % 2}\n" for n, text in enumerate(texts))
    assert [item.text for item in read(tmp_path, content, "a.tsv").items] == texts


def test_pairs_with_decimal_commas_and_no_header(tmp_path):
    dataset = read(
        tmp_path, "A man runs;A man jogs;4,5\nIt rains;A cat sits;0,25\nGo on;Go off;2\n"
    )
    assert (dataset.task.kind, dataset.task.paired) == ("score", True)
    assert [item.label for item in dataset.items] == [4.5, 0.25, 2]


def test_labels_are_merged_by_case_and_spacing_and_skipped_rows_are_listed(tmp_path):
    rows = "text,label\na b,Good\nc d, good. \n\ne f,\n,Bad\ntext,label\ng h,Good\ni j,Bad\n"
    with pytest.warns(lmcore.LmcoreWarning, match="Skipped 3"):
        dataset = read(tmp_path, rows)
    assert dataset.label_counts() == {"Bad": 1, "Good": 3}
    assert dataset.skipped == [(5, "no label"), (6, "no text"), (7, "the header again")]


def test_flags_settle_an_ambiguous_table(tmp_path):
    rows = "note,a,b\nvery good,1,x\nquite bad,5,y\n"
    with pytest.raises(lmcore.InputError, match="--label-column"):
        read(tmp_path, rows)
    assert read(tmp_path, rows, columns=Columns(label="B")).task.labels == ("x", "y")
    assert found(read(tmp_path, rows, columns=Columns(label="2"), kind="score"))[1][1] == 5


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "text,label\n", "no rows"),
        ("a.csv", "\0\1\2" * 50, "not a text file"),
        ("a.csv", "text,label\n" + "a b,x\n" * 5 + "c, d,y\n", "line 7 has 3 cells"),
        ("a.csv", "text\nno label here\n", "holds the label"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text": ', "line 2 is not JSON"),
        ("a.jsonl", '{"text": "a", "label": [[1, 2]]}', "plain values"),
        ("a.xlsx", "PK\3\4 cut short", "not a whole"),
        ("a.parquet", "PAR1 cut short", "not a whole"),
        ("a.conll", "Ann B-PER\nmet\n", "line 2 has a word and no tag"),
    ],
)
def test_bad_files_name_their_fault(name, content, cause, tmp_path):
    with pytest.raises(lmcore.InputError, match=cause):
        read(tmp_path, content, name)


def test_conll(tmp_path):
    content = "-DOCSTART- -X- O O\n\nAnn NNP B-NP B-PER\n# # O O\n\n\nRome\tB-LOC"
    dataset = read(tmp_path, content, "train.txt")
    assert found(dataset) == [("Ann #", ("B-PER", "O")), ("Rome", ("B-LOC",))]
    assert dataset.task.labels == ("O", "B-LOC", "B-PER")
    words = [("1-2", "It's", "_"), ("1", "It", "PRON"), ("2", "'s", "AUX")]
    lines = ["\t".join([n, word, "_", tag, *"______"]) for n, word, tag in words]
    assert found(read(tmp_path, "\n".join(["# text = It's", *lines]), "a.conllu")) == [
        ("It 's", ("PRON", "AUX"))
    ]


@given(st.lists(st.integers(2, 60), min_size=2, max_size=5))
def test_a_sorted_file_is_split_in_proportion(sizes):
    items = [Item(f"{c} {n}", label=str(c)) for c, size in enumerate(sizes) for n in range(size)]
    training, dev = Dataset(Task(kind="classes"), items + items[:1]).split()
    assert len(training) + len(dev) == len(items) + 1
    assert not {item.text for item in training.items} & {item.text for item in dev.items}
    for label, size in enumerate(sizes):
        assert abs(dev.label_counts()[str(label)] - size / 10) <= 1.9
        assert training.label_counts()[str(label)]


def test_written_text_stays_text(tmp_path):
    rows = [{"text": text, "score": -1.5} for text in ("=1+1", "@a\x01", "007", "-1", "中\n文")]
    for name in ("a.csv", "a.xlsx"):
        write_table(tmp_path / name, rows)
    with (tmp_path / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == [
            "'=1+1",
            "'@a\x01",
            "007",
            "-1",
            "中\n文",
        ]
    cells = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows(min_row=2))
    assert [(a.data_type, b.value) for a, b in cells] == [("s", -1.5)] * 5
    assert cells[0][0].value == "=1+1"
    with pytest.raises(lmcore.InputError, match="already exists"):
        write_table(tmp_path / "a.csv", rows)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ('label,text\na,x y\nb,"It crashes.\nThanks, Bob"\n', ("It crashes.\nThanks, Bob", "b")),
        ('text,label\nx y,a\n"Hi Bob,\nit crashes",b\n', ("Hi Bob,\nit crashes", "b")),
        ('text,label\nx y,a\ny z,b\n"best ever,a\nit is 5",b\n', ('it is 5"', "b")),
        ("message,spam\nx y,ham\ny z,ham\nu v,spam\nv w,spam\n", ("v w", "spam")),
        ('text,score\nx y,974\ny z,"1,011.5"\nz x,2.5\n', ("z x", 2.5)),
    ],
)
def test_commas_quotes_and_headers_that_mislead(content, wanted, tmp_path):
    dataset = read(tmp_path, content)
    assert found(dataset)[-1] == wanted and not dataset.skipped
    assert len(dataset.task.labels) == 2 or found(dataset)[1][1] == 1011.5


def test_column_numbers_are_the_files_own(tmp_path):
    dataset = read(tmp_path, "a b,,pos,uk\nc d,,neg,us\n", columns=Columns(label="3", header=False))
    assert dataset.task.labels == ("neg", "pos")


def test_a_column_that_is_passed_over_is_mentioned(tmp_path):
    with pytest.warns(lmcore.LmcoreWarning, match="'title' is not read"):
        read(tmp_path, "title,text,label\nOne day,a b,x\nTwo days,c d,y\n")


def test_texts_to_predict_on_keep_one_row_each(tmp_path):
    lines = ["Quality", '"Go on,', "he said.", 'Stop!"']
    assert [
        i.text for i in read(tmp_path, "\n".join(lines), "a.txt", labelled=False).items
    ] == lines
    assert len(read(tmp_path, "Reviews\nIt was fine\nIt was not\n", labelled=False)) == 2
    assert found(read(tmp_path, "Ann\nran\n", "a.conll", labelled=False)) == [("Ann ran", None)]


def test_numbered_conll(tmp_path):
    dataset = read(tmp_path, "1\tAnn\tB-PER\t-\n2\tran\tO\t-\n", "a.iob2")
    assert found(dataset) == [("Ann ran", ("B-PER", "O"))]
