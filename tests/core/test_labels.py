import numpy as np
import pytest

from countcost.core.errors import InputError
from countcost.core.labels import (
    Labels,
    Names,
    find_classes,
    label_key,
    listed_names,
    merged_spellings,
    need_positive,
    settle_classes,
)


@pytest.mark.parametrize(
    ("one", "other"),
    [(" Bad ", "bad"), ("1.0", "TRUE"), ("-0", "0.00"), ("1e+03", "1000"), ("é", "e\u0301")],
)
def test_spellings_of_one_label_share_a_key(one, other):
    assert label_key(one) == label_key(other)


@pytest.mark.parametrize(
    ("one", "other"), [("9007199254740993", "9007199254740992"), ("1e3", "1000"), ("yes", "1")]
)
def test_different_labels_keep_different_keys(one, other):
    assert label_key(one) != label_key(other)


def test_numbers_sort_as_numbers_and_words_without_case():
    assert find_classes(["10", "2", "-1"]) == ("-1", "2", "10")
    assert find_classes(["b", "C", "a", "B"]) == ("a", "b", "C")


def test_the_commonest_spelling_names_the_class():
    labels = Labels(np.array([0, 1, 1, 2]), ("BAD", "bad", "good"))
    assert find_classes(labels.spellings()) == ("bad", "good")
    assert labels.recode([1, 1, 0]).tolist() == [1, 1, 1, 0]
    (notice,) = merged_spellings(labels.names, [1, 1, 0], "'actual'")
    assert "'BAD' and 'bad'" in notice.message


@pytest.mark.parametrize(
    ("seen", "listed", "positive", "wanted"),
    [
        (["0", "1"], None, None, (("1", "0"), "1")),
        (["-1", "1"], None, None, (("1", "-1"), "1")),
        (["No", "Yes"], None, None, (("Yes", "No"), "Yes")),
        (["1", "2"], None, None, (("1", "2"), None)),
        (["0", "1"], None, 0, (("0", "1"), "0")),
        (["False"], None, None, (("True", "False"), "True")),
        (["ok"], None, "fraud", (("fraud", "ok"), "fraud")),
        (["a"], ["a", "b"], "B", (("a", "b"), "b")),
    ],
)
def test_classes_and_the_positive_one(seen, listed, positive, wanted):
    assert settle_classes(seen, listed, positive) == wanted


def test_an_exact_spelling_wins_and_an_ambiguous_one_is_refused():
    names = Names(["Ab", "aB"])
    assert (names.find("aB"), names.find("c")) == (1, None)
    with pytest.raises(InputError, match="could mean"):
        names.find("ab")


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: settle_classes(["fraud", "ok"], None, "frod"), "Did you mean 'fraud'"),
        (lambda: listed_names("a, b, a", "classes"), "'a' twice"),
        (lambda: listed_names(["a", " "], "classes"), "empty name"),
        (lambda: need_positive(["a", "b", "c"], "a"), "two classes"),
        (lambda: need_positive(["a"], "a"), "Every case"),
        (lambda: need_positive(["a", "b"], None), "--positive"),
    ],
)
def test_bad_names_are_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()
