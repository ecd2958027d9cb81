import subprocess

import pytest

from gateway.app import open_services
from gateway.domain.errors import Denied, Invalid, NotFound, Unavailable
from gateway.settings import Settings
from gateway.style.samples import CompletionOutcome
from tests.bench.style_samples import noise
from tests.support.gateway import COMMAND, Gateway
from tests.support.tiny_model import SAMPLES, tiny_model  # noqa: F401


@pytest.fixture
def settings(tiny_model):  # noqa: F811
    return {"style_base_model": tiny_model, "style_min_samples": 20, "style_min_new_samples": 10}


@pytest.fixture
def trained(home, settings):
    """On SQLite, with one promoted adapter."""
    with open_services(Settings(home=home, **settings), notify=lambda line: None) as services:
        log(services, services.clients.person(), SAMPLES)
        services.training.train(services.clients.person())
        yield services


def log(services, person, samples, outcome=CompletionOutcome.ACCEPTED):
    for prompt, text in samples:
        services.style.log(person, prompt, text, outcome)


def test_training_waits_for_500_samples_and_rejected_ones_do_not_count(services, owner):
    log(services, owner, SAMPLES[:3])
    log(services, owner, SAMPLES[3:6], CompletionOutcome.REJECTED)
    with pytest.raises(Invalid, match="needs 500 accepted or corrected completions, and has 3"):
        services.training.train(owner)
    assert services.training.status(owner).runs == []


def test_force_cannot_train_on_nothing(services, owner):
    with pytest.raises(Invalid, match="too few samples"):
        services.training.train(owner, force=True)


def test_only_a_person_trains_and_only_one_at_a_time(services, owner, principal):
    with pytest.raises(Denied):
        services.training.train(principal(), force=True)
    with services.core.db.lock(f"style-{owner.user_id}"), pytest.raises(Unavailable, match="Another"):
        services.training.train(owner, force=True)


def test_nothing_can_be_exported_before_a_promotion(services, owner, tmp_path):
    with pytest.raises(NotFound, match="No adapter"):
        services.training.export(owner, tmp_path / "out")


@pytest.mark.slow
def test_a_better_adapter_is_promoted_and_one_that_is_no_better_is_not(open_with, settings, owner, stranger):
    with open_with(**settings) as services:
        log(services, owner, SAMPLES)
        log(services, stranger, noise(30))
        first = services.training.train(owner)
        assert (first.status, first.trained_on + first.held_out) == ("promoted", len(SAMPLES))
        assert first.loss <= first.baseline_loss - 0.02
        with pytest.raises(Invalid, match="10 new samples since the last run, and has 0"):
            services.training.train(owner)

        log(services, owner, noise(10))
        second = services.training.train(owner)
        assert second.status == "failed_eval"
        assert second.baseline_loss == pytest.approx(first.loss, abs=1e-3)
        assert services.training.status(owner).active == first
        measured = services.training.evaluate(owner)
        assert measured.base_loss == pytest.approx(first.baseline_loss, abs=1e-3)
        assert measured.active_loss == pytest.approx(first.loss, abs=1e-3)

        assert services.training.train(stranger).status == "failed_eval"
        assert services.training.status(stranger).active is None


@pytest.mark.slow
def test_exports_load_with_the_standard_libraries(trained, settings, tmp_path):
    import peft
    import torch
    import transformers

    owner, prompt = trained.clients.person(), SAMPLES[0][0]
    trained.training.export(owner, tmp_path / "adapter")
    trained.training.export(owner, tmp_path / "merged", merged=True)
    with pytest.raises(Invalid, match="already holds"):
        trained.training.export(owner, tmp_path / "adapter")
    load, base = transformers.AutoModelForCausalLM.from_pretrained, settings["style_base_model"]
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "merged")
    tokens = torch.tensor([tokenizer(prompt).input_ids])
    logits = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")(tokens).logits
    assert torch.allclose(logits, load(tmp_path / "merged")(tokens).logits, atol=1e-4)
    assert not torch.allclose(logits, load(base)(tokens).logits, atol=1e-2)
    assert trained.training.complete(owner, prompt, 1) == tokenizer.decode(logits[0, -1].argmax())


@pytest.mark.slow
def test_a_killed_run_leaves_the_active_adapter_whole(trained, home, settings):
    owner, training = trained.clients.person(), trained.training
    active = training.status(owner).active
    log(trained, owner, [(f"# {n}\n{prompt}", text * 3) for n in range(8) for prompt, text in SAMPLES])
    before = training.evaluate(owner)

    environment = Gateway(home, **settings).environment | {"OMP_NUM_THREADS": "1"}
    command = [*COMMAND, "style", "train"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        assert any("step 1 of" in line for line in process.stderr)
        process.kill()

    standing = training.status(owner)
    assert (standing.active, standing.new_samples, standing.runs[0].status) == (active, 320, "interrupted")
    assert training.evaluate(owner) == before
    assert training.train(owner).status == "promoted"
    assert training.status(owner).previous == active
