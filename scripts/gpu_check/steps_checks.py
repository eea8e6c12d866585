"""Runs tests/gpu_jobs/steps_job.py: sampled, with its callers, in blocks, and attached to."""

import json
import os
import re

from gpu_check import judge_steps
from gpu_check.framework_checks import job
from gpu_check.reports import Json
from gpu_check.runner import Command, Run, Runner
from gpu_check.verdicts import Fault, Unchecked, Verdict, verdict_of

PTRACE_IS_FORBIDDEN = "ptrace_scope|CAP_SYS_PTRACE|seccomp"


def steps_job(*arguments: str) -> Command:
    return job("steps", *arguments, package="torch")


def samples(runner: Runner) -> Verdict:
    done = runner.profiled("steps", steps_job("steps"))
    return judge_steps.samples(done.report, done.printed)


def callers(runner: Runner) -> Verdict:
    done = runner.profiled("steps-stacks", steps_job("steps"), {"LIBPROF_STACKS": "1"})
    return verdict_of(judge_steps.callers(done.report, done.printed))


def joined_late(runner: Runner, name: str, command: Command, environment: dict[str, str] | None = None) -> Run:
    done = runner.run(name, command, environment)
    if done.status != 0:
        runner.alone("steps-alone", steps_job("steps"))
        raise Fault(done.trouble)
    return done


def two_reports(runner: Runner, stem: str, said: str) -> list[Json]:
    paths = [runner.logs / f"{stem}-{number}.json" for number in range(2)]
    if not all(path.exists() for path in paths):
        raise (Unchecked if re.search(PTRACE_IS_FORBIDDEN, said) else Fault)(f"there is no report: {said[-400:]}")
    return [json.loads(path.read_text()) for path in paths]


def blocks(runner: Runner) -> Verdict:
    search = os.pathsep.join(filter(None, [str(runner.build / "python"), os.environ.get("PYTHONPATH")]))
    done = joined_late(runner, "blocks", steps_job("blocks", str(runner.logs)), {"PYTHONPATH": search})
    reports = zip(two_reports(runner, "block", done.err), done.printed["blocks"], strict=True)
    return verdict_of(fault for report, launches in reports for fault in judge_steps.block(report, launches))


def attach(runner: Runner) -> Verdict:
    done = joined_late(runner, "attach", job("attach", runner.build / "libprof", runner.logs, package="torch"))
    failures, launches_a_step = done.printed["failures"], done.printed["launches_a_step"]
    reports = two_reports(runner, "attached", "; ".join(failures))
    faults = [fault for report in reports for fault in judge_steps.attached(report, launches_a_step)]
    return verdict_of(failures + faults, f"{' and '.join(str(judge_steps.kernels_under(r)) for r in reports)} kernels")
