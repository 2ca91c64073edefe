"""Khronos's validator: `npm install --prefix FOLDER gltf-validator`, then NODE_PATH=FOLDER/node_modules."""

import functools
import json
import shutil
import subprocess

import pytest

_SCRIPT = """
const validator = require("gltf-validator"), fs = require("fs");
(async () => {
  const errors = {};
  for (const path of process.argv.slice(1)) {
    const { issues } = await validator.validateBytes(new Uint8Array(fs.readFileSync(path)), { maxIssues: 0 });
    const found = issues.messages.filter(each => each.severity == 0).slice(0, 5);
    if (found.length) errors[path] = found.map(each => `${each.code} at ${each.pointer}: ${each.message}`);
  }
  console.log(JSON.stringify(errors));
})();
"""


@functools.cache
def _is_installed():
    node = shutil.which("node")
    return (
        node
        and not subprocess.run(
            [node, "-e", 'require.resolve("gltf-validator")'], capture_output=True
        ).returncode
    )


def validator_errors(paths):
    """The first few errors of each GLB file that has any. Skips the test if there is no validator."""
    if not _is_installed():
        pytest.skip("needs node, and npm's gltf-validator on NODE_PATH")
    command = [shutil.which("node"), "-e", _SCRIPT, *map(str, paths)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
