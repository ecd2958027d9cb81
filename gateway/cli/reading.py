"""What the commands that read a person's files share."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from gateway.transfer.dates import DateOrder
    from gateway.transfer.importer import ImportReport
    from gateway.vault.report import SyncReport

ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Skip these notes, written as in .gitignore. Repeatable."),
]
DayFirstOption = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read a date such as 03/04/2025.")
]


def date_order(day_first: bool | None) -> "DateOrder | None":
    from gateway.transfer.dates import DateOrder

    return {True: DateOrder.DAY_FIRST, False: DateOrder.MONTH_FIRST, None: None}[day_first]


def report_json(report: "ImportReport | SyncReport") -> dict[str, object]:
    listed = {"warnings": report.warnings, "problems": report.problems}
    return vars(report) | {name: list(map(vars, problems)) for name, problems in listed.items()}
