"""Three real training runs on the default base model, kept small enough for a CPU. About five minutes.

python -m tests.bench.style
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

from gateway.app import open_services
from gateway.settings import Settings
from gateway.style.samples import CompletionOutcome
from tests.bench.style_samples import noise, real_functions


def main():
    with (
        TemporaryDirectory() as home,
        open_services(Settings(home=Path(home)), notify=lambda _: None) as services,
    ):
        person = services.clients.person()

        def train(label, samples):
            for prompt, text in samples:
                services.style.log(person, prompt, text, CompletionOutcome.ACCEPTED)
            start = time.process_time()
            run = services.training.train(person, force=True)
            print(
                f"{label}: {run.status}, loss {run.loss} against {run.baseline_loss}, trained on"
                f" {run.trained_on}, held out {run.held_out}, {time.process_time() - start:.0f} CPU s",
                flush=True,
            )

        train("60 random strings", noise(60))
        services.style.clear(person)
        functions = real_functions("starlette", 60)
        train("60 functions of starlette", functions)
        train("the same, with the random strings added", noise(60))
        print(services.training.evaluate(person))
        print(repr(services.training.complete(person, "    def __len__(self) -> int:\n", 32)))


if __name__ == "__main__":
    main()
