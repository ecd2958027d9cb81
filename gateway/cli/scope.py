"""`scope list|rename`"""

from typing import Annotated

import typer

from gateway.cli.bulk import Criteria, DryRun, change
from gateway.cli.common import JsonOption, UserOption, YesOption, as_person, group, print_json, print_table
from gateway.memories.bulk.operations import Operation, Verb

command = group("List, rename and merge scopes.")


@command.command("list")
def list_(user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show each scope, and how many memories it holds."""
    with as_person(user) as (services, person):
        sizes = services.reader.scopes(person)
    if as_json:
        print_json(sizes)
    else:
        print_table(["scope", "memories"], list(sizes.items()))


@command.command()
def rename(
    old: Annotated[str, typer.Argument(help="The scope. Those below it move too.")],
    new: Annotated[str, typer.Argument(help="Its new name. One that is in use merges the two.")],
    dry_run: DryRun = False,
    yes: YesOption = False,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Rename a scope, or merge it into another."""
    operation = Operation(Verb.MOVE, to=new, renamed=old)
    change(operation, Criteria(scope=old), user, dry_run=dry_run, yes=yes, as_json=as_json)
