import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.search.terms import index_terms, is_prose, names, query_terms, query_words


def matches(query, text):
    wanted, held = query_words(query), set(index_terms(text)[0])
    return bool(wanted) and all(held & {word.term, *word.stems} for word in wanted)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("deploying", "We deployed it."),
        ("istanbul persembe", "İstanbul, Perşembe"),
        ("ISPARTA ılık", "Isparta ILIK"),
        ("strasse", "Straße"),
        ("cafe", "cafe\u0301"),
        ("成语", "今天玩成语接龙游戏"),
        ("猫", "我的猫很可爱"),
        ("python", "我喜欢Python编程"),
        ("서울", "서울에서 살아요"),
        ("แมว", "ฉันรักแมวมาก"),
        ("किताब", "यह किताब है"),
        ("кофе", "КОФЕ"),
        ("ＡＰＩ", "the api"),
        ("don't", "I don’t"),
        ("Lena's", "Lena called"),
        ("user", "getUserById"),
        ("retry", "max_retry_count"),
        ("20.04", "Ubuntu 20.04.6"),
        ("POL-358", "https://example.com/browse/pol-358?tab=1"),
        ("🎉", "Shipped🎉"),
    ],
)
def test_another_spelling_of_the_same_words_matches(query, text):
    assert matches(query, text)


@pytest.mark.parametrize(
    ("query", "text"), [("C++", "C and C#"), ("20.04", "04.20"), ("US", "join us"), ("a:b", "a b")]
)
def test_a_literal_differs_from_its_parts(query, text):
    assert not matches(query, text)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("Казань", "Моя сестра живёт в Казани"),
        ("иван", "Подарок для Ивана"),
        ("Сергей", "Встреча с Сергеем"),
        ("Kraków", "Mieszkam w Krakowie"),
        ("krakow", "Mieszkam w Krakowie"),
        ("what about Praga", "Byłem w Pradze"),
        ("Marek", "Obiad z Markiem"),
        ("Haus", "Die Häuser sind alt"),
        ("Wo sind meine Kinder?", "Das Kind ist in der Schule"),
        ("Où est-ce que j'habite ?", "Elle veut habiter à Lyon"),
        ("reuniones", "La reunión es el lunes"),
        ("trabalhar", "Eu trabalho em casa"),
        ("gatto", "Ho due gatti"),
        ("fiets", "Ik heb twee fietsen"),
        ("kitap", "Kitapları çok seviyorum"),
        ("كتاب", "قرأت الكتاب"),
        ("किताबें", "यह किताब है"),
        ("猫の名前は何ですか", "猫を飼っている。名前はミソ"),
        ("私はどこに住んでいますか", "大阪に住む"),
        ("うどん", "昼はうどんだった"),
        ("我的猫在哪里", "猫喜欢睡觉"),
        ("고양이는 어디", "고양이가 자요"),
    ],
)
def test_an_inflected_word_matches_whatever_grammar_is_around_it(query, text):
    assert matches(query, text)


@pytest.mark.parametrize(
    "query", ["war films", "son hat size", "MIT license", "die cast", "the war on my son"]
)
def test_an_english_word_is_not_dropped_for_being_another_language_s_stop_word(query):
    assert {"war", "son", "hat", "mit", "die"} & set(query.lower().split()) <= set(query_terms(query))


def test_english_text_gets_no_other_language_s_terms():
    assert index_terms("My son is in the war museum")[0] == [
        "son",
        "war",
        "museum",
        "my",
        "is",
        "in",
        "the",
        "＾son",
    ]


def test_a_sentence_in_any_language_is_prose():
    assert all(map(is_prose, ["wo wohne ich", "где я живу", "東京の天気"]))
    assert not is_prose("xqzv wkjh")


def test_stop_words_count_only_when_there_is_nothing_else():
    assert query_terms("what is the port?") == ["port"]
    assert query_terms("to be or not") == ["to", "be", "or", "not"]


def test_names_are_the_capitalised_words_that_mean_something():
    assert names("What did Priya tell Ömer about rent?") == ["priya", "omer"]


@given(st.text())
def test_no_term_needs_quoting_and_a_text_matches_itself(text):
    terms = index_terms(text)[0]
    assert all(re.fullmatch("[a-z0-9\x80-\U0010ffff]{1,200}", term) for term in terms)
    assert set(query_terms(text)) <= set(terms)
    assert all(
        re.fullmatch("[a-z0-9\x80-\U0010ffff]+", stem) for word in query_words(text) for stem in word.stems
    )
