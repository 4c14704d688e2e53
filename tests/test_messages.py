"""Small pieces of wording that many messages share."""

from treewise.errors import suggestion
from treewise.words import percent


def test_a_share_that_rounds_to_zero_has_no_sign():
    assert (percent(-0.0001), percent(-0.002)) == ("0.0%", "-0.2%")


def test_only_a_near_name_is_suggested():
    assert suggestion("Island", ["Wind"]) == suggestion("nope.csv", ["test.csv"]) == ""
    assert suggestion("Ilsand", ["Wind", "Island"]) == " Did you mean 'Island'?"
