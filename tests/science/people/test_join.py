import pytest

from cogfit_science.files.table import ReadOptions
from cogfit_science.people.join import PeopleTable, join_people
from cogfit_science.specs.errors import InputError
from cogfit_science.trials.sheet import Sheet
from cogfit_science.trials.spec import TrialsSpec
from cogfit_science.uploads import read_upload

TRIALS = "subject,rt,site\n2,0.5,a\n1,0.6,b\n2,0.7,a\n3,0.8,b\n"
PEOPLE = "participant_id,group,age,rt\nsub-01,control,20.5,9\nsub-02,patient,31,9\nsub-03,control,44,9\nsub-04,x,50,9\n"


def joined(people=PEOPLE, names=("group", "age"), reading=None, trials=TRIALS, **fields):
    data, table = (read_upload(text.encode(), ReadOptions()) for text in (trials, people))
    datasets, spec = {"data": data, "people/data": table}, PeopleTable(data="ds", **fields)
    return join_people(datasets, spec, TrialsSpec.model_validate(reading or {}), dict.fromkeys(names), None)


def test_each_row_gets_its_participants_values_of_the_named_columns_alone():
    dataset, resolved, warnings = joined()
    assert (dataset.columns, resolved.id, warnings) == (["subject", "rt", "site", "group", "age"], "participant_id", [])
    assert dataset.cells["group"].to_pylist() == ["patient", "control", "patient", "control"]
    assert Sheet(dataset).numbers("age").tolist() == [31, 20.5, 31, 44]


@pytest.mark.parametrize("trials", [TRIALS, TRIALS.replace(",", ";").replace(".", ",")])
@pytest.mark.parametrize("people", [PEOPLE, PEOPLE.replace(",", ";").replace(".", ",")])
def test_the_two_files_may_have_different_decimal_marks(trials, people):
    assert Sheet(joined(people, trials=trials).dataset).numbers("age").tolist() == [31, 20.5, 31, 44]


def test_a_code_for_a_missing_number_becomes_a_blank():
    dataset, _, (warning,) = joined(PEOPLE.replace("44", "-9999"))
    assert (dataset.cells["age"][3].as_py(), "-9999" in warning) == ("", True)


def test_a_filter_can_name_a_column_of_the_people():
    assert "group" in joined(names=(), reading={"select": {"where": {"group": ["patient"]}}}).dataset.columns


def test_someone_who_is_filtered_out_needs_no_row():
    dataset = joined(PEOPLE.replace("sub-03", "sub-05"), reading={"select": {"where": {"subject": [1, 2]}}}).dataset
    assert dataset.cells["group"].to_pylist() == ["patient", "control", "patient", ""]


def test_a_column_may_be_in_both_if_they_agree():
    dataset = joined("id,Site\n1,B\n2,A\n3,B\n", names=["site"], trials=TRIALS.replace("0.7,a", "0.7,")).dataset
    assert (dataset.columns, dataset.cells["site"].to_pylist()) == (["subject", "rt", "site"], ["a", "b", "A", "b"])


def test_a_table_that_nothing_uses_is_pointed_out():
    assert "Did you mean 'group'?" in joined(names=["gruop"]).warnings[0]


@pytest.mark.parametrize(
    ("fields", "pointer", "words"),
    [
        ({"people": PEOPLE.replace("sub-03", "sub-05")}, "/people/data", "no row for '3'"),
        ({"people": PEOPLE.replace("sub-04", "sub-01")}, "/people/data", "Row 5.*'sub-01' has a second row"),
        ({"people": "id,group\nann,a\nbo,b\n"}, "/people/id", "No ids match"),
        ({"people": "code,group\n1,a\n2,b\n"}, "/people/id", "Name the column of ids"),
        ({"id": "cod"}, "/people/id", "no column 'cod'"),
        ({"people": PEOPLE.replace("31", "old")}, "/people/data", "In 'people': Row 3, column 'age': 'old'"),
        ({"people": "id,site\n1,b\n2,c\n3,b\n", "names": ["site"]}, "/people/data", "for '2', the data say 'a'"),
        ({"trials": "who,rt\n1,0.5\n"}, "/columns/participant", "is joined by it"),
    ],
)
def test_a_table_that_cannot_be_joined_is_refused_with_its_cause(fields, pointer, words):
    with pytest.raises(InputError, match=words) as refusal:
        joined(**fields)
    assert refusal.value.pointer == pointer
