"""usage: attach_job.py LIBPROF FOLDER

Starts steps_job.py, and attaches to it twice. The reports go to FOLDER. It ends as that job does, and prints the job's
line of JSON, with what each attach said if it failed.
"""

import json
import subprocess
import sys
from pathlib import Path

libprof, folder = sys.argv[1:]
command = [sys.executable, Path(__file__).with_name("steps_job.py"), "endless"]
job = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
pid, failures = job.stdout.readline().strip(), []
for number in range(2 if pid else 0):
    attach = [libprof, "attach", "--duration", "1s", "--output", f"{folder}/attached-{number}.json", pid]
    done = subprocess.run(attach, capture_output=True, text=True)
    print(done.stdout, done.stderr, file=sys.stderr)
    failures += [done.stderr.strip()] if done.returncode else []
printed = job.communicate()[0]
if job.returncode:
    sys.exit(f"the job ended with status {job.returncode}")
print(json.dumps(json.loads(printed.splitlines()[-1]) | {"failures": failures}))
