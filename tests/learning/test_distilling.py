import json
import re

import pytest

from gateway.conversations.sql.rows import Selection
from gateway.domain.budget import count_tokens
from gateway.domain.errors import Invalid, Unavailable
from gateway.mcp.distilling import prompt
from gateway.models.language import PROMPT_TOKENS
from tests.support.chat import chat_endpoint
from tests.support.chats import HISTORY, START, chat
from tests.support.replies import Reply

CHATS = [
    chat("a", "Hello", "Hi", "I cannot eat walnuts", "Noted", scope="home"),
    chat("b", *(f"{n} 很长的消息" * 400 for n in range(30)), at=START.replace(2020)),
]


def proposals(services):
    with services.core.db.read() as tx:
        return tx.rows("SELECT content, status, scope, metadata FROM memories")


def test_the_gateways_model_proposes_linked_facts_within_its_context_and_resumes(open_with):
    answer = json.dumps({"facts": ["[3] Cannot eat walnuts."]})
    with (
        chat_endpoint("No.") as model,
        open_with(language_model="stand-in", language_model_url=model.url) as services,
    ):
        owner, distiller = services.clients.person(), services.distiller
        services.recorder.add(owner, CHATS)
        with pytest.raises(Unavailable):
            distiller.step(owner, Selection())
        assert distiller.waiting(owner, Selection()) == 2
        model.answer = f"```json\n{answer}\n```"
        assert distiller.step(owner, Selection()) == 1
        model.answer = '{"facts": []}'
        while distiller.step(owner, Selection()) is not None:
            pass
        [(content, status, scope, metadata)] = proposals(services)
        assert (content, status, scope) == ("Cannot eat walnuts.", "pending", "home")
        assert services.conversations.find(owner, json.loads(metadata)["message"])[1] == 3
    prompts = ["".join(message["content"] for message in request["messages"]) for request in model.requests]
    assert max(map(count_tokens, prompts)) <= PROMPT_TOKENS
    assert len(re.findall(r"<memory kind", "".join(prompts[1:]))) == 2 + 15
    assert "Noted" not in "".join(prompts)


def test_an_assistant_does_it_through_absorb(services, owner, principal, call):
    services.recorder.add(owner, CHATS)
    assistant = principal(**HISTORY)
    with pytest.raises(Invalid, match="distill_history"):
        services.distiller.step(owner, Selection())
    first = Reply(prompt(services.distiller, assistant, None))
    assert first.bodies == ["Hello", "I cannot eat walnuts"]
    batch = re.search(r'batch="(\w+)"', first.outside)[1]
    assert "lacks the history" in call(principal(), "absorb", facts=["A"], batch=batch)
    for new in (1, 0):  # A retry is safe.
        reply = call(assistant, "absorb", facts=["[3] Cannot eat walnuts."], batch=batch)
        assert f"New facts for the inbox: {new}." in reply.outside
    assert reply.bodies == Reply(prompt(services.distiller, assistant, None)).bodies != first.bodies
    assert [row[:2] for row in proposals(services)] == [("Cannot eat walnuts.", "pending")]
    assert "has been read" in call(assistant, "absorb", facts=[], batch=batch, scope="home")


@pytest.mark.parametrize("filler", ["The staging server keeps its logs. ", "服务器保存日志。"])
def test_absorb_keeps_its_prompts_within_a_small_models_context(open_with, filler):
    texts = [
        f"Rack {n}: " + filler * (min(950, 1200 * len(filler) // count_tokens(filler)) // len(filler))
        for n in range(12)
    ]
    with (
        chat_endpoint('{"verdicts": []}') as model,
        open_with(language_model="stand-in", language_model_url=model.url) as services,
    ):
        owner = services.clients.person()
        for facts in (texts[:6], texts[6:]):
            services.absorber.absorb(owner, facts)
    prompts = ["\n".join(message["content"] for message in request["messages"]) for request in model.requests]
    assert max(map(count_tokens, prompts)) <= PROMPT_TOKENS
    assert all(any(text.strip() in prompt for prompt in prompts) for text in texts[6:])
