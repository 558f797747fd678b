"""Prints a composite action as a workflow, so that actionlint checks its expressions and shell."""

import sys
from pathlib import Path

import yaml

action = yaml.safe_load(Path(sys.argv[1]).read_text(encoding="utf-8"))
outputs = {name: output["value"] for name, output in action["outputs"].items()}
workflow = {
    "on": {"workflow_call": {"inputs": {name: {"type": "string"} for name in action["inputs"]}}},
    "jobs": {"steps": {"runs-on": "ubuntu-latest", "outputs": outputs, "steps": action["runs"]["steps"]}},
}
yaml.safe_dump(workflow, sys.stdout, sort_keys=False)
