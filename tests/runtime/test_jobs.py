import threading

from gateway.domain.errors import Unavailable
from gateway.runtime.jobs import Job, running


def test_a_job_that_must_wait_says_so_once_for_each_outage_and_goes_on(services, caplog):
    troubles, done = ["Full.", "Full.", "Busy.", None, "Busy.", "Busy."], threading.Event()

    def run():
        if not troubles:
            done.set()
        elif trouble := troubles.pop(0):
            raise Unavailable(trouble)

    with running(services.core.db, [Job("sweeping", 0.001, run)]):
        assert done.wait(30)
    assert caplog.messages == [f"The sweeping job must wait. {why}" for why in ("Full.", "Busy.", "Busy.")]
