from collections import Counter
from pathlib import Path

from gateway.learning.sessions.similarity import SIMILAR, Meanings, likeness
from tests.support.embedding import embedder


def test_word_order_and_form_do_not_count():
    assert likeness("Migrating the invoices", "invoice migration") == 1


def test_words_that_every_task_has_make_no_two_alike():
    assert likeness("Fix the login", "Fix the backup") == 0
    assert likeness("Try again", "try again") == 1


def test_scripts_with_no_spaces_are_compared_too():
    assert likeness("修复登录测试", "登录测试失败") > 0.5 > likeness("修复登录测试", "备份数据库")


def test_the_default_model_finds_half_of_reworded_tasks_and_few_unrelated_ones():
    lines = Path(__file__).with_name("task_pairs.txt").read_text(encoding="utf-8").splitlines()
    pairs = dict(line.split(" | ") for line in lines if not line.startswith("#"))
    meanings = Meanings()
    found = Counter(
        other == pairs[task]
        for task in pairs
        for other, score in meanings.closeness(embedder(), task, list(pairs.values())).items()
        if max(score, likeness(task, other)) >= SIMILAR
    )
    assert found[True] >= len(pairs) / 2
    assert found[False] <= len(pairs) * (len(pairs) - 1) / 100


def test_a_long_history_is_embedded_over_several_calls():
    meanings, others = Meanings(), [f"Task {number}" for number in range(60)]
    assert [len(meanings.closeness(embedder(), "A task", others)) for _ in range(2)] == [48, 60]
