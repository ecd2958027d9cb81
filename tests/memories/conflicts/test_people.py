import pytest

from gateway.memories.conflicts.people import different_people
from gateway.memories.conflicts.rules import conflict


@pytest.mark.parametrize(
    "pair",
    [
        ("My sister lives in Porto.", "I live in Leeds."),
        ("My sister lives in Porto.", "My brother lives in Leeds."),
        ("The user's mother lives in Porto.", "Moved to Lisbon."),
        ("Anna lives in Porto.", "Ben lives in Leeds."),
        ("Tom works at Siemens.", "I work at Bosch."),
        ("Ihre Mutter wohnt in Husum.", "Wohnt in Kassel."),
        ("Anna wohnt in Porto.", "Ben wohnt in Leeds."),
        ("Моя сестра живёт в Казани.", "Живу в Москве."),
        ("姉は大阪に住んでいる。", "東京に住んでいる。"),
    ],
)
def test_two_people_never_conflict(pair):
    for one, other in (pair, pair[::-1]):
        assert different_people(one, other)
        assert not conflict(one, other)


@pytest.mark.parametrize(
    "pair",
    [
        ("My sister lives in Porto.", "My sister has moved to Leeds."),
        ("Mum lives in Porto.", "Her mother moved to Leeds."),
        ("Son Femi is in his last year of school.", "Femi has started university."),
        ("Lives in Berlin.", "Moved to Lisbon to be near her sister."),
        ("Alice owns the billing service.", "Bob owns the billing service."),
        ("Drinks coffee.", "Quit coffee."),
        ("Lives in a flat.", "Stays in a house."),
    ],
)
def test_a_change_for_one_person_is_not_mistaken_for_two(pair):
    assert not different_people(*pair)
