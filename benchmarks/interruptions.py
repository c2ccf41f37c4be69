"""Stop each writing command midway, and fill its disk. Linux only.

unshare -rm python benchmarks/interruptions.py DATA [COMMAND...]

`unshare` lets it mount a small tmpfs that nothing else sees. A signal is sent at the worst moment:
as a finished draft is about to take its name. After each fault, every file under a final name must
equal that of an undisturbed run, and after the last, a plain run must give all of them.
"""

import os
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import SONORANT, report, wav_copy

COMMANDS = {
    "align": "align corpus -o {} -f textgrid,json,html",
    "align, training": "align corpus -o {} --units phone --dictionary an4.dict",
    "transcribe": "transcribe corpus -o {} --model an4.model -f txt,srt --lattices",
    "segment": "segment corpus -o {}",
    "assess": "assess corpus -o {}",
    "enhance": "enhance corpus -o {}",
    "enhance, one file": "enhance one.wav -o {}/one.flac",
    "revoice": "revoice few -o {} --speed 1.2",
    "sinusoids encode": "sinusoids encode few -o {}",
    "sinusoids decode": "sinusoids decode coded -o {}",
    "measure": "measure corpus -o {}",
    "meeting": "meeting one.wav two.wav --mics close -o {} --model an4.model",
    "train": "train corpus -o {}/my.model --dictionary an4.dict",
    "adapt": "adapt an4.model corpus -o {}/my.model",
    "compare": "compare corpus -o {} --dictionary an4.dict --units phone,triphone",
    "units": "units corpus -o {} --dictionary an4.dict",
    "lm train": "lm train text.txt -o {}/my.arpa",
    "lm prune": "lm prune an4.arpa -o {}/my.arpa --max-ngrams 300",
    "lm mix": "lm mix an4.arpa an4.arpa -o {}/my.arpa --weights 0.5,0.5",
    "htk features": "htk features corpus -o {} --model an4.model",
    "htk export": "htk export an4.model -o {}",
    "htk import": "htk import exported/hmmdefs -o {}/my.model --dictionary an4.dict",
    "find": "find enter corpus --index {}/index",
}
# Their files hold timings, or a database's pages. They must be there, and the last run must work.
UNREPEATABLE = {"compare", "find"}

SIGNALLED = """
import itertools, os, sys
from sonorant.cli.app import main
number, last, seen = int(sys.argv.pop(1)), int(sys.argv.pop(1)), itertools.count(1)
event, mark = ("open", ".lab") if sys.argv[1] == "find" else ("os.rename", ".sonorant-draft")
def hook(name, arguments):
    if name == event and mark in str(arguments[0]) and ".sonorant-done" not in str(arguments[0]):
        if not str(arguments[1]).endswith(".probe") and next(seen) == last:
            os.kill(os.getpid(), number)
sys.addaudithook(hook)
main()
"""


def prepare(data: Path) -> None:
    an4 = data / "an4"
    for speaker in sorted((an4 / "train").iterdir())[:3]:
        wav_copy(speaker, Path("corpus", speaker.name))
    sounds = sorted(Path("corpus").rglob("*.wav"))
    Path("few").mkdir()
    for sound in sounds[:8]:
        shutil.copy(sound, "few")
    shutil.copy(sounds[0], "one.wav")
    shutil.copy(sounds[-1], "two.wav")
    shutil.copy(next(an4.glob("*.dic*")), "an4.dict")
    Path("text.txt").write_text("\n".join(p.read_text() for p in (an4 / "train").rglob("*.lab")))
    for command in (
        "train corpus -o an4.model --dictionary an4.dict",
        "sinusoids encode few -o coded",
        "lm train text.txt -o an4.arpa",
        "htk export an4.model -o exported",
    ):
        subprocess.run([*SONORANT, *command.split()], check=True, capture_output=True)


def files(folder: Path) -> dict[Path, bytes]:
    found = (path for path in folder.rglob("[!.]*") if path.is_file())
    working = (".checkpoint", "-journal")
    return {p.relative_to(folder): p.read_bytes() for p in found if not p.name.endswith(working)}


def resize(disk: Path, size: int) -> None:
    subprocess.run(["mount", "-o", f"remount,size={size}", disk], check=True)


def trial(name: str, disk: Path) -> dict[str, str]:
    out, problems = disk / "out", {}
    arguments = COMMANDS[name].format(out).split()

    def run(launcher: list[str] = SONORANT, more: tuple = (), **options) -> tuple[int, str]:
        command = [*launcher, *arguments, *more]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        return done.returncode, done.stderr

    def judge(fault: str, outcome: tuple[int, str], status: int, before: dict) -> None:
        now, (code, messages) = files(out), outcome
        errors = [line for line in messages.splitlines() if line.startswith(("error", "failed"))]
        checks = {
            f"exit {code}": code == status,
            "traceback": "Traceback" not in messages,
            f"{len(errors)} errors": len(errors) == (status == 1),
            "lost a file": before.keys() <= now.keys(),
            "a file differs": name in UNREPEATABLE or now.items() <= whole.items(),
            "drafts are left": len(list(out.rglob("*-draft-*"))) <= 12 * (status < 0),
            "incomplete": status != 0 or now.keys() == whole.keys(),
        }
        failed = ", ".join(problem for problem, passed in checks.items() if not passed)
        problems[fault] = f"{failed}: {messages[-300:]}" if failed else "ok"

    def signalled(number: int, last: int, more: tuple = ()) -> tuple[int, str]:
        return run([sys.executable, "-c", SIGNALLED, str(number), str(last)], more)

    def fill(spare: int) -> None:
        resize(disk, shutil.disk_usage(disk).used + spare)

    resize(disk, 1 << 30)
    assert not (first := run())[0], first[1]
    whole, used = files(out), shutil.disk_usage(disk).used
    step, largest = max(len(whole) // 5, 20 if name == "find" else 1), max(map(len, whole.values()))
    shutil.rmtree(out)

    fill(max(used // 8, 4096))
    judge("full disk", run(), 1, {})
    resize(disk, 1 << 30)
    limit, before = min(largest // 2, 100), files(out)
    limited = run(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    judge("size limit", limited, 1, before)
    for fault, status in (("SIGKILL", -9), ("SIGTERM", 143), ("SIGINT", 130)):
        if name == "units":  # it never replaces a file
            shutil.rmtree(out, ignore_errors=True)
        before = files(out)
        judge(fault, signalled(getattr(signal, fault), step), status, before)
    judge("last run", run(), 0, {})

    if name not in ("units", "find", "align, training"):  # now over finished outputs
        redo = ("--redo",) * (
            "--redo" in subprocess.getoutput(" ".join([*SONORANT, *arguments, "-h"]))
        )
        judge("SIGKILL, replacing", signalled(signal.SIGKILL, 1, redo), -9, whole)
        for draft in out.rglob("*-draft-*"):  # sweeping them would make room
            draft.unlink()
        fill(0)
        judge("full disk, replacing", run(more=redo), 1, whole)
    shutil.rmtree(out)
    return problems


if __name__ == "__main__":
    data = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory() as work:
        os.chdir(work)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # a size limit could cut such files short
        prepare(data)
        (disk := Path("disk")).mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "none", disk], check=True)
        try:
            for name in sys.argv[2:] or COMMANDS:
                report(name, trial(name, disk))
        finally:
            subprocess.run(["umount", disk], check=False)
