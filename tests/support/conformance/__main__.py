"""`python -m tests.support.conformance record|check KUBECONFIG FILE...`"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tests.support import conformance
from tests.support.conformance import cases, replay


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tests.support.conformance",
        description=conformance.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("mode", choices=["check", "record"], help="record writes FILE.answers.json: use kube-apiserver")
    parser.add_argument("kubeconfig", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases whose name holds this text")
    parser.add_argument("--jobs", type=int, default=8, help="cases that run at once")
    parser.add_argument("--patience", type=float, default=45, help="seconds that `until` and `watch` wait")
    options = parser.parse_args()
    results = [passed for file in options.files for passed in _run_file(file, options)]
    print(f"{sum(results)} of {len(results)} cases {'recorded' if options.mode == 'record' else 'match'}")
    sys.exit(0 if results and all(results) else 1)


def _run_file(file: Path, options: argparse.Namespace) -> list[bool]:
    known = {case.name: case for case in cases.load(file)}
    action = replay.record if options.mode == "record" else replay.check
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        chosen = [case for case in known.values() if options.k in case.name]
        jobs = [pool.submit(action, case, options.kubeconfig, options.patience) for case in chosen]
        for case, job in zip(chosen, jobs, strict=True):
            try:
                known[case.name] = job.result() or case
                results.append(True)
            except replay.Mismatch as mismatch:
                print(f"FAIL {case.id}: {mismatch}", flush=True)
                known[case.name] = replace(case, answers=[])
                results.append(False)
    if options.mode == "record":
        cases.save_answers(file, list(known.values()))
    return results


if __name__ == "__main__":
    main()
