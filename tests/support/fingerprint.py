"""Print a digest of what each job makes of the corpus. `scripts/cross-test` compares those of two platforms."""

import json
from hashlib import sha256

import spvfast
from spvfast import backend, frontend, ir, passes
from tests.support import corpus, words

PASSES = [
    *(passes.StripDebug(), passes.EliminateDead(), passes.Deduplicate(), passes.CompactIds(), passes.CanonicalizeIds()),
    *(passes.TrimCapabilities(), passes.FlattenDecorations(), passes.Rebind({0: 9}, missing="ignore")),
    *(passes.Specialize(freeze="all"), passes.Optimize(), passes.Optimize(goal="size")),
]
NATIVE_JOBS = {
    **{repr(step): step for step in PASSES},
    "sparse ids": lambda module: passes.EliminateDead()(spvfast.loads(words.spread_ids(module, 1000))),
    "diagnose": lambda module: [finding.message for finding in spvfast.diagnose(module, env="vulkan1.1")],
    "disassemble": spvfast.disassemble,
    "assemble": lambda module: spvfast.assemble(spvfast.disassemble(module)),
    "link": lambda module: spvfast.link([module], allow_partial_linkage=True),
}
PYTHON_JOBS = {
    "reflect": lambda module: json.dumps(spvfast.reflect(module).to_dict()),
    "lift and write": lambda module: backend.write(frontend.lift(module), backend.Options(version=(1, 5))),
    "WGSL": lambda module: ir.to_wgsl(frontend.lift(module)),
}


def digest_of(job, inputs):
    digest = sha256()
    for each in inputs:
        try:
            result = job(each)
        except spvfast.Error as error:
            result = str(error)
        digest.update(result if isinstance(result, spvfast.Module | bytes) else ascii(result).encode())
    return digest.hexdigest()[:16]


def main():
    modules = {path: spvfast.loads(data) for path, data in sorted(corpus.binaries().items())}
    few = [module for module in modules.values() if module.nbytes < corpus.SMALL][::20]
    for name, job in NATIVE_JOBS.items():
        print(digest_of(job, modules.values()), name)
    for name, job in PYTHON_JOBS.items():
        print(digest_of(job, few), name)
    print(digest_of(spvfast.assemble, dict(sorted(corpus.texts().items())).values()), "other tools' texts")
    print(digest_of(lambda named: spvfast.pack.to_bytes(named, level=3), [modules]), "pack")


if __name__ == "__main__":
    main()
