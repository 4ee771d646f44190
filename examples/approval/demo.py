"""Three expenses: approved, declined and escalated. `make demo EXAMPLE=approval`."""

from common import call, expect, install, show_tables
from harness.database import Database
from harness.support import wait_until

INBOX = "SELECT job_id, title FROM flow_assignments WHERE assignee = $1 AND status = 'pending'"


def submit(db: Database, **expense: object) -> int:
    instance: int = call(db, "flow_start", "approval", {**expense, "approvers": ["ana", "ben"]})
    return instance


def answer(db: Database, person: str, approved: bool, note: str) -> None:
    """What an application does for a user who has signed in."""
    [task] = wait_until(lambda: db.sql(INBOX, person), what=f"a task for {person}")
    print(f"-- {person} sees: {task['title']}")
    call(db, "flow_answer", task["job_id"], person, approved, {"note": note})


def run(db: Database) -> None:
    install(db, "approval")
    db.call("flow_set_config", "director", "cleo")

    print("-- Both agree")
    instance = submit(db, id="E-1", amount=120, purpose="a train ticket")
    answer(db, "ana", True, "fine")
    answer(db, "ben", True, "within budget")
    expect(db, instance, "resolved")

    print("\n-- One no is enough, and takes the task from the other's list")
    instance = submit(db, id="E-2", amount=4800, purpose="a massage chair")
    answer(db, "ben", False, "not a business expense")
    expect(db, instance, "rejected")

    print("\n-- Nobody answers in time")
    instance = submit(db, id="E-3", amount=650, purpose="a conference", deadline="500ms")
    answer(db, "cleo", True, "both are away")
    expect(db, instance, "resolved")

    print()
    show_tables(db, "expenses")
