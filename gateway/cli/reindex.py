"""`reindex`"""

from gateway.cli.common import JsonOption, as_person, print_json, say
from gateway.cli.progress import counted


def command(as_json: JsonOption = False) -> None:
    """Rebuild the keyword and vector indexes. A running server goes on answering."""
    from rich.console import Console
    from rich.progress import Progress, TaskID

    tasks: dict[str, TaskID] = {}
    with as_person(None) as (services, _), Progress(console=Console(stderr=True)) as bars:

        def show(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

        count = services.search.reindex(show)
        messages = services.message_indexer.rebuild(show)
        state = services.search.state
    if as_json:
        print_json({"memories": count, "messages": messages, "search": state})
    else:
        kinds = "keywords and meaning" if state == "hybrid" else "keywords; the embedding model is off"
        history = f" and {counted(messages, 'message')}" if messages else ""
        say(f"Indexed {count:,} {'memory' if count == 1 else 'memories'}{history} by {kinds}.")
