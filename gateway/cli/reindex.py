"""`reindex`"""

from gateway.cli.common import JsonOption, as_person, print_json, say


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
        state = services.search.state
    if as_json:
        print_json({"memories": count, "search": state})
    else:
        kinds = "keywords and meaning" if state == "hybrid" else "keywords; the embedding model is off"
        say(f"Indexed {count:,} {'memory' if count == 1 else 'memories'} by {kinds}.")
