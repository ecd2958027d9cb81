"""Notes which transcripts belong in the history, and starts the process that uploads them."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from gateway.connect.hooks.profiles import ProfileFolder, file_name, load, save
from gateway.connect.project import Project


@dataclass(frozen=True, kw_only=True)
class TrackedTranscript:
    """Only hooks write this, and only the uploader writes the progress beside it."""

    path: str
    project: dict[str, str]
    private: bool


def track(folder: ProfileFolder, transcript: Path, project: Project | None, *, private: bool) -> None:
    """A session keeps its first project. Once it has been in a folder that opted out, it stays private."""
    path = folder.transcripts / f"{file_name(str(transcript))}.json"
    known = load(TrackedTranscript, path)
    if known is None or (private and not known.private):
        arguments = project.as_arguments() if project else {}
        save(TrackedTranscript(path=str(transcript.absolute()), project=arguments, private=private), path)


def start_upload(folder: ProfileFolder) -> None:
    """Reading, redacting and sending can take seconds, so they happen in a process that outlives the hook."""
    subprocess.Popen(
        [sys.executable, "-P", "-m", "gateway", "hook", folder.name, "--upload", "--home", str(folder.home)],
        cwd=folder.path,
        # An app waits until every holder of the hook's output has closed it.
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
