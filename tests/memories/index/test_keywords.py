"""What people type, and how keywords find it."""

import pytest

from gateway.domain.records import Draft
from gateway.memories.queries import Mode, Query

ALLERGY = "I am allergic to penicillin"


@pytest.fixture
def remember(services, owner):
    return lambda content, by=owner, **fields: (
        services.memories.remember(by, Draft(content=content, **fields)).memory
    )


@pytest.fixture
def recall(services, owner):
    def search(text, by=owner):
        page = services.reader.recall(by, Query(text=text, mode=Mode.KEYWORD))
        return [memory.content for memory in page.memories]

    return search


def test_tags_and_the_values_of_properties_are_searched(remember, recall):
    remember("Renew it before June", tags=("passport", "travel/papers"))
    remember("Runs on the shelf", metadata={"aliases": '["Homelab", "Küchenserver"]', "owner": "sam"})
    assert recall("passport") == recall("papers") == ["Renew it before June"]
    assert recall("homelab") == recall("kuchenserver") == ["Runs on the shelf"]
    assert (recall("sam"), recall("owner")) == (["Runs on the shelf"], [])


def test_a_retag_by_another_process_changes_what_is_found(open_with, owner, remember, recall):
    memory = remember("Renew it before June", tags=("passport",))
    assert (recall("passport"), recall("visa")) == ([memory.content], [])
    with open_with() as other, other.core.db.write() as tx:
        other.writer.retag(tx, owner, memory, [other.core.cleaner.clean("visa")])
    assert (recall("passport"), recall("visa")) == ([], [memory.content])


@pytest.mark.parametrize(
    "query", ["penicilin", "penicil", "Peni", "pencillin", "am I alergic?", "penicillni"]
)
def test_a_near_spelling_or_a_beginning_finds_the_word(remember, recall, query):
    remember(ALLERGY)
    remember("The pension is paid monthly")
    assert recall(query) == [ALLERGY]


def test_a_word_that_is_stored_is_not_corrected(remember, recall):
    remember("The horse is grey")
    remember("The house is grey")
    assert recall("horse") == ["The horse is grey"]


def test_a_short_word_in_a_sentence_is_not_corrected(remember, recall):
    remember("The house is in Portugal")
    remember("Fixed the rent")
    assert recall("how is my fitness") == recall("what is the retention") == []
    assert recall("where is my horse") == recall("what is the port") == []


def test_words_outside_the_grant_neither_stop_nor_crowd_out_a_correction(
    remember, recall, principal, stranger
):
    remember(ALLERGY, scope="health")
    crowd = "penicil " + " ".join(f"penicil{letter}" for letter in "abcdfghijkmnopq")
    remember(crowd, scope="work")
    remember(crowd, by=stranger)
    assert recall("penicil", by=principal(scopes=("health",))) == [ALLERGY]
    assert recall("penicilin", by=principal(scopes=("projects",))) == []


def test_inflected_names_are_found(remember, recall):
    notes = ["Моя сестра живёт в Казани", "Казань далеко", "Mieszkam w Krakowie", "Kraków is lovely"]
    for note in notes:
        remember(note)
    assert sorted(recall("Казань")) == sorted(notes[:2])
    assert sorted(recall("Kraków")) == sorted(notes[2:])


def test_another_language_s_stop_words_find_nothing(remember, recall):
    remember("Ich habe eine Katze und sie ist grau")
    remember("Der Zahnarzt ist in der Stadt")
    assert recall("Wo ist der Zahnarzt?") == ["Der Zahnarzt ist in der Stadt"]
